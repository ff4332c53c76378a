import assert from 'node:assert/strict';
import { describe, it } from 'node:test';

import { check } from './checker.mjs';
import { History } from './history.mjs';

const sent = (key) => ({ key, digest: `digest of ${key}` });
const stored = (key) => ({ ...sent(key), id: `id of ${key}`, publishTime: '7', bytes: 10 });

/** One subscription, on which each call follows the one before. An ack id is a key and a number. */
class Story {
  history = new History();
  #nowMs = 0;
  #rest = new Set();
  #deadLetters = [];

  constructor(features) {
    this.history.creates.push(
      { ...this.#call(), name: 'orders' },
      { ...this.#call(), name: 'work', topic: 'orders', features },
    );
    this.publish('a b');
    this.publish('c');
  }

  publish(keys, { orderingKey = 'key', error } = {}) {
    const messages = keys.split(' ').map(sent);
    const ids = messages.map(({ key }) => stored(key).id);
    this.history.publishes.push({
      ...this.#call(error),
      topic: 'orders',
      orderingKey,
      messages,
      ids,
    });
    for (const { key } of messages) this.#rest.add(key);
    return this;
  }

  /** A pull, or with `stream` a response on the one stream. */
  deliver(ackIds, { stream = false, orderingKey = 'key' } = {}) {
    const messages = ackIds
      .split(' ')
      .map((ackId) => ({ ...stored(ackId[0]), ackId, orderingKey }));
    const call = stream ? { ...this.#call(), startMs: 9, receiver: 0 } : this.#call();
    this.history.pulls.push({ receiver: call.startMs, ...call, subscription: 'work', messages });
    return this;
  }

  ack(ackIds, error) {
    const ack = this.#answer(ackIds, error);
    this.history.acks.push(ack);
    if (!error) for (const key of ack.keys) this.#rest.delete(key);
    return this;
  }

  nack(ackIds) {
    this.history.nacks.push(this.#answer(ackIds));
    return this;
  }

  fail(key, times) {
    for (let i = 0; i < times; i++) this.deliver(key + i).nack(key + i);
    return this;
  }

  wait(seconds) {
    this.#nowMs += seconds * 1000;
    return this;
  }

  drop(key) {
    this.#rest.delete(key);
    return this;
  }

  forward(key, attempts, changes) {
    const deadLetter = { source: 'work', attempts, afterMs: this.#nowMs };
    this.#deadLetters.push({ ...stored(key), id: 'new', publishTime: '8', deadLetter, ...changes });
    return this.drop(key);
  }

  brokenRules() {
    const reading = { source: 'at the end', figures: [] };
    this.history.readBacks = [
      { ...reading, subscription: 'work', messages: [...this.#rest].map(stored) },
      { ...reading, subscription: 'graveyard', messages: this.#deadLetters },
    ];
    return [...new Set(check(this.history).map(({ rule }) => rule))].sort();
  }

  #call(error) {
    this.#nowMs += 2;
    return { broker: 0, startMs: this.#nowMs, endMs: this.#nowMs + 1, error };
  }

  #answer(text, error) {
    const ackIds = text.split(' ');
    return { ...this.#call(error), subscription: 'work', ackIds, keys: ackIds.map(([key]) => key) };
  }
}

function describeRules(title, features, declare) {
  const expect = (title, rules, tell) =>
    it(title, () => assert.deepEqual(tell(new Story(features)).brokenRules(), rules));
  describe(`with ${title}, the checker`, () =>
    declare(
      (title, tell) => expect(`accepts ${title}`, [], tell),
      (title, rules, tell) => expect(`finds ${title}`, rules, tell),
    ));
}

const stream = { stream: true };

describeRules('ordering', { ordered: true }, (accepts, finds) => {
  accepts('batches in order', (s) => s.deliver('a1 b1').ack('a1 b1').deliver('c1'));
  accepts('more of a key on its stream', (s) => s.deliver('a1', stream).deliver('b1', stream));
  accepts('an acked message that comes again behind a nacked one', (s) =>
    s.deliver('a1 b1').ack('b1').nack('a1').deliver('a2 b2'),
  );
  accepts('a message behind one whose ack may have failed', (s) =>
    s.deliver('a1').ack('a1', 'UNAVAILABLE').deliver('b1'),
  );
  accepts('a failed publish that lands late', (s) =>
    s.publish('d', { error: 'UNAVAILABLE' }).publish('e').deliver('a1 b1 c1 e1 d1'),
  );
  accepts('another key out of turn', (s) =>
    s.publish('d', { orderingKey: 'other' }).deliver('d1', { orderingKey: 'other' }),
  );

  finds('a swap within a request', ['order'], (s) => s.deliver('b1 a1'));
  finds('a message that is passed over', ['order'], (s) => s.deliver('a1 c1'));
  finds('the rest of a key with a second subscriber', ['order'], (s) =>
    s.deliver('a1', stream).deliver('b1'),
  );
  finds('a redelivery that leaves out a later message', ['order'], (s) =>
    s.deliver('a1 b1', stream).nack('a1').deliver('a2 c1', stream),
  );
  finds('one message with two subscribers', ['leased'], (s) => s.deliver('a1').deliver('a2'));
});

describeRules('exactly-once', { exactlyOnce: true }, (accepts, finds) => {
  accepts('a redelivery after a nack', (s) => s.deliver('a1').nack('a1').deliver('a2').ack('a2'));
  accepts('a redelivery after the lease', (s) => s.deliver('a1').wait(10).deliver('a2'));
  accepts('a refusal after the lease', (s) =>
    s.deliver('a1').wait(10).ack('a1', 'INVALID_ARGUMENT'),
  );
  accepts('a repeated ack', (s) => s.deliver('a1').ack('a1').ack('a1'));

  finds('a redelivery inside the lease', ['leased'], (s) => s.deliver('a1').wait(9).deliver('a2'));
  finds('a redelivery after the ack', ['ack id', 'redelivered'], (s) =>
    s.deliver('a1').ack('a1').wait(10).deliver('a2'),
  );
  finds('an older id that works', ['ack id'], (s) =>
    s.deliver('a1').nack('a1').deliver('a2').ack('a1'),
  );
  finds('two ids that both work', ['ack id'], (s) =>
    s.deliver('a1', stream).nack('a1').deliver('a2', stream).ack('a2').ack('a1'),
  );
  finds('a live id that is refused', ['ack id'], (s) =>
    s.deliver('a1').ack('a1', 'INVALID_ARGUMENT'),
  );
  finds('a message that left with a refused ack', ['lost'], (s) =>
    s.deliver('a1').wait(10).ack('a1', 'INVALID_ARGUMENT').drop('a'),
  );
});

describeRules('a dead-letter policy', { maxAttempts: 5 }, (accepts, finds) => {
  accepts('a message that failed five times', (s) => s.fail('a', 5).forward('a', 5));
  accepts('an attempt that no client saw', (s) => s.fail('a', 4).wait(10).forward('a', 5));
  accepts('a message that is forwarded twice', (s) =>
    s.fail('a', 5).forward('a', 5).forward('a', 5),
  );

  finds('a message that is in neither place', ['lost'], (s) => s.fail('a', 5).drop('a'));
  finds('too few failures', ['early'], (s) => s.fail('a', 4).forward('a', 5));
  finds('too low a count', ['early'], (s) => s.fail('a', 5).forward('a', 4));
  finds('an altered dead letter', ['altered'], (s) =>
    s.fail('a', 5).forward('a', 5, { digest: 'x' }),
  );
  finds('a refused ack', ['error'], (s) => s.deliver('a1').ack('a1', 'INVALID_ARGUMENT'));
});
