import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { check } from './checker.mjs';
import { History } from './history.mjs';

const at = (startMs, error) => ({ broker: 0, startMs, endMs: startMs + 1, error });
const sent = (key) => ({ key, digest: `digest of ${key}` });
const delivered = (key) => ({ ...sent(key), id: `id of ${key}`, publishTime: '7', bytes: 10 });

function publish(key, call) {
  return {
    ...call,
    topic: 'orders',
    messages: [sent(key)],
    ids: call.error ? [] : [`id of ${key}`],
  };
}

function readBack(subscription, keys) {
  const backlog = { messages: keys.length, bytes: keys.length * 10 };
  const messages = keys.map(delivered);
  return { subscription, source: 'at the end', messages, figures: [{ broker: 0, backlog }] };
}

/** Two messages and two subscriptions, of which `work` has acked the first message. */
function soundHistory() {
  return Object.assign(new History(), {
    creates: [
      { ...at(0), name: 'orders' },
      { ...at(2), name: 'work', topic: 'orders' },
      { ...at(4), name: 'audit', topic: 'orders' },
    ],
    publishes: [publish('a', at(10)), publish('b', at(12))],
    pulls: [{ ...at(20), subscription: 'work', messages: [delivered('a'), delivered('b')] }],
    acks: [{ ...at(30), subscription: 'work', keys: ['a'] }],
    readBacks: [readBack('work', ['b']), readBack('audit', ['a', 'b'])],
    listings: [{ broker: 0, names: ['orders', 'work', 'audit'] }],
  });
}

function rulesBrokenBy(change) {
  const history = soundHistory();
  change(history);
  return [...new Set(check(history).map(({ rule }) => rule))];
}

const pullOfA = (startMs) => ({ ...at(startMs), subscription: 'work', messages: [delivered('a')] });

describe('the checker accepts', () => {
  const accepts = (title, change) => it(title, () => assert.deepEqual(rulesBrokenBy(change), []));

  accepts('a sound history', () => {});

  accepts('a failed publish that left nothing', (history) => {
    history.publishes.push(publish('c', at(14, 'UNAVAILABLE')));
  });

  accepts('a failed publish that every subscription has', (history) => {
    history.publishes.push(publish('c', at(14, 'DEADLINE_EXCEEDED')));
    history.readBacks = [readBack('work', ['b', 'c']), readBack('audit', ['a', 'b', 'c'])];
  });

  accepts('a subscription without what was published while it was being created', (history) => {
    history.publishes[0].startMs = 4.5;
    history.readBacks[1] = readBack('audit', ['b']);
  });

  accepts('a failed ack that took effect', (history) => {
    history.acks[0].error = 'UNAVAILABLE';
  });

  accepts('a failed ack that took none', (history) => {
    history.acks[0].error = 'UNAVAILABLE';
    history.readBacks[0] = readBack('work', ['a', 'b']);
  });

  accepts('a redelivery to a pull that began before the ack was confirmed', (history) => {
    history.pulls.push({ ...pullOfA(30.5), endMs: 50 });
  });

  accepts('a failed create, whether or not it took effect', (history) => {
    history.creates.push(
      { ...at(6, 'UNAVAILABLE'), name: 'x' },
      { ...at(8, 'CANCELLED'), name: 'y' },
    );
    history.listings[0].names.push('x');
  });
});

describe('the checker finds', () => {
  const finds = (title, rule, change) =>
    it(title, () => assert.deepEqual(rulesBrokenBy(change), [rule]));

  finds('a confirmed message that nobody received', 'lost', (history) => {
    history.publishes.push(publish('c', at(14)));
  });

  finds('a message that was delivered, never acked, and is gone', 'lost', (history) => {
    history.readBacks[0] = readBack('work', []);
  });

  finds('a message that only one of two readings lacks', 'lost', (history) => {
    history.readBacks.push(readBack('audit', ['a']));
  });

  finds('an unconfirmed message that only one subscription has', 'lost', (history) => {
    history.publishes.push(publish('c', at(14, 'UNAVAILABLE')));
    history.readBacks[0] = readBack('work', ['b', 'c']);
  });

  finds('a subscription that was not read back', 'unread', (history) => {
    history.readBacks.pop();
  });

  finds('altered contents', 'altered', (history) => {
    history.pulls[0].messages[1].digest = 'other';
  });

  finds('a message that nobody sent', 'invented', (history) => {
    history.pulls[0].messages.push(delivered('c'));
  });

  finds("another topic's message", 'invented', (history) => {
    history.publishes.push({ ...publish('c', at(14)), topic: 'returns' });
    history.pulls[0].messages.push(delivered('c'));
  });

  finds('a resource that nobody created', 'invented', (history) => {
    history.listings[0].names.push('x');
  });

  finds('an id other than the confirmed one', 'id', (history) => {
    history.publishes[0].ids = ['other'];
  });

  finds('an id that two messages have', 'id', (history) => {
    history.publishes.push({ ...publish('c', at(1)), ids: ['id of a'] });
  });

  finds('a publish time that changed', 'id', (history) => {
    history.pulls[0].messages[0].publishTime = '8';
  });

  finds('a redelivery to a pull that began after a confirmed ack', 'redelivered', (history) => {
    history.pulls.push(pullOfA(32));
  });

  finds('an acked message that is back at the end', 'redelivered', (history) => {
    history.readBacks[0] = readBack('work', ['a', 'b']);
  });

  finds('a confirmed create that one broker lacks', 'vanished', (history) => {
    history.listings.push({ broker: 1, names: ['orders', 'work'] });
  });

  finds('a wrong count of messages', 'backlog', (history) => {
    history.readBacks[0].figures[0].backlog.messages++;
  });

  finds('a wrong count of bytes', 'backlog', (history) => {
    history.readBacks[0].figures[0].backlog.bytes--;
  });

  finds('a backlog that stays unknown', 'backlog', (history) => {
    history.readBacks[0].figures.push({ broker: 1 });
  });

  finds('NOT_FOUND for a topic that exists', 'error', (history) => {
    history.publishes.push(publish('c', at(14, 'NOT_FOUND')));
  });
});
