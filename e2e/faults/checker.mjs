// Holds a history against the broker's promises. A call that failed may or may not have taken
// effect, so it obliges the broker to nothing and permits either outcome.

import { checkFeatures, deadLettersOf, isRefused } from './feature-checker.mjs';

/** @typedef {import('./history.mjs').History} History */
/** @typedef {{rule: string, detail: string}} Violation */

// What a client gets from a broker that is cut off, frozen or dying.
const OUTAGE_ERRORS = ['UNAVAILABLE', 'DEADLINE_EXCEEDED', 'CANCELLED'];

/**
 * @param {History} history
 * @returns {Violation[]}
 */
export function check(history) {
  return [
    ...checkLosses(history),
    ...checkContents(history),
    ...checkIds(history),
    ...checkAcks(history),
    ...checkCreates(history),
    ...checkBacklogs(history),
    ...checkErrors(history),
    ...checkFeatures(history),
  ];
}

/**
 * A subscription owes each message whose publish began after its creation, if that was confirmed or
 * if anyone received the message. Only an ack releases it, or a dead-letter topic that has it.
 *
 * @param {History} history
 */
function* checkLosses(history) {
  const seen = new Set(deliveries(history).map(({ message }) => message.key));
  for (const { name, topic, endMs, error } of history.creates) {
    if (!topic || error) continue;
    const acks = history.acks.filter(({ subscription }) => subscription === name);
    const released = new Set([
      ...acks.filter((ack) => !isRefused(ack)).flatMap(({ keys }) => keys),
      ...deadLettersOf(history, name).map(({ key }) => key),
    ]);
    const owed = history.publishes
      .filter((publish) => publish.topic === topic && publish.startMs > endMs)
      .flatMap(({ messages, error }) => messages.filter(({ key }) => !error || seen.has(key)))
      .filter(({ key }) => !released.has(key));
    const readBacks = history.readBacks.filter(({ subscription }) => subscription === name);
    if (readBacks.length === 0) yield { rule: 'unread', detail: `${name} was not read back` };
    for (const { source, messages } of readBacks) {
      const held = new Set(messages.map(({ key }) => key));
      for (const { key } of owed) {
        if (!held.has(key)) yield { rule: 'lost', detail: `${name}, read ${source}, lacks ${key}` };
      }
    }
  }
}

/** @param {History} history */
function* checkContents(history) {
  const topicOf = new Map(history.creates.map(({ name, topic }) => [name, topic]));
  const sent = new Map(
    history.publishes.flatMap(({ topic, messages }) =>
      messages.map(({ key, digest }) => [key, { topic, digest }]),
    ),
  );
  for (const { subscription, message } of deliveries(history)) {
    const original = sent.get(message.key);
    const detail = `${subscription} delivered ${message.key}`;
    if (!original || original.topic !== topicOf.get(message.deadLetter?.source ?? subscription)) {
      yield { rule: 'invented', detail: `${detail}, which was not sent to its topic` };
    } else if (original.digest !== message.digest) {
      yield { rule: 'altered', detail: `${detail} with other contents` };
    }
  }
}

/**
 * Clients send each message once, so it has one id and one time. An id is unique in its topic.
 *
 * @param {History} history
 */
function* checkIds(history) {
  const topicOf = new Map(history.creates.map(({ name, topic }) => [name, topic]));
  /** @type {Map<string, string>} */
  const facts = new Map();
  /** @type {(fact: string, value: string) => Violation[]} */
  const establish = (fact, value) => {
    const first = facts.get(fact) ?? value;
    facts.set(fact, first);
    return first === value ? [] : [{ rule: 'id', detail: `${fact} was ${first}, and ${value}` }];
  };
  /** @type {(topic: string | undefined, key: string, id: string) => Violation[]} */
  const identify = (topic, key, id) => [
    ...establish(`the id of ${key}`, id),
    ...establish(`message ${id} of ${topic}`, key),
  ];

  for (const { topic, messages, ids, error } of history.publishes) {
    if (!error) yield* messages.flatMap(({ key }, index) => identify(topic, key, ids[index]));
  }
  for (const { subscription, message } of deliveries(history)) {
    if (message.deadLetter) continue; // It is a new message.
    yield* identify(topicOf.get(subscription), message.key, message.id);
    yield* establish(`the publish time of ${message.key}`, message.publishTime);
  }
}

/**
 * With ordering, a message comes again with an earlier one of its key, though it was acked.
 *
 * @param {History} history
 */
function* checkAcks(history) {
  const ordered = subscriptionsWith(history, 'ordered');
  /** @type {Map<string, number>} */
  const ackedAtMs = new Map();
  for (const { subscription, keys, endMs } of history.acks.filter(({ error }) => !error)) {
    for (const key of keys) {
      const what = `${key} on ${subscription}`;
      ackedAtMs.set(what, Math.min(endMs, ackedAtMs.get(what) ?? Infinity));
    }
  }
  for (const { subscription, message, startMs, source } of deliveries(history)) {
    const what = `${message.key} on ${subscription}`;
    if (ordered.has(subscription) && message.orderingKey) continue;
    if (startMs > (ackedAtMs.get(what) ?? Infinity)) {
      yield { rule: 'redelivered', detail: `${what} came ${source} after its ack was confirmed` };
    }
  }
}

/** @param {History} history */
function* checkCreates({ creates, listings }) {
  const attempted = new Set(creates.map(({ name }) => name));
  for (const { broker, names } of listings) {
    const listed = new Set(names);
    for (const { name, error } of creates) {
      if (error || listed.has(name)) continue;
      yield { rule: 'vanished', detail: `broker ${broker} does not list ${name}` };
    }
    for (const name of names.filter((each) => !attempted.has(each))) {
      yield { rule: 'invented', detail: `broker ${broker} lists ${name}, which nobody created` };
    }
  }
}

/** @param {History} history */
function* checkBacklogs({ readBacks }) {
  for (const { subscription, messages, figures } of readBacks) {
    const bytes = messages.reduce((sum, message) => sum + message.bytes, 0);
    for (const { broker, backlog } of figures) {
      if (backlog?.messages === messages.length && backlog.bytes === bytes) continue;
      const held = `${subscription} held ${messages.length} messages of ${bytes} bytes`;
      const said = backlog ? JSON.stringify(backlog) : 'nothing';
      yield { rule: 'backlog', detail: `${held}, and broker ${broker} reported ${said}` };
    }
  }
}

/**
 * Clients use only what they know to exist, so an answer such as NOT_FOUND is wrong.
 *
 * @param {History} history
 */
function* checkErrors(history) {
  const { creates, publishes, pulls } = history;
  const exactlyOnce = subscriptionsWith(history, 'exactlyOnce');
  const acks = history.acks.filter((ack) => !(isRefused(ack) && exactlyOnce.has(ack.subscription)));
  for (const [kind, calls] of Object.entries({ creates, publishes, pulls, acks })) {
    for (const { broker, error, endMs } of calls) {
      if (!error || OUTAGE_ERRORS.includes(error)) continue;
      const detail = `broker ${broker} answered one of the ${kind} with ${error}`;
      yield { rule: 'error', detail: `${detail} at ${(endMs / 1000).toFixed(1)} s` };
    }
  }
}

/**
 * @param {History} history
 * @param {'ordered' | 'exactlyOnce'} feature
 */
function subscriptionsWith({ creates }, feature) {
  return new Set(creates.filter(({ features }) => features?.[feature]).map(({ name }) => name));
}

/** @param {History} history */
function deliveries({ pulls, readBacks }) {
  return [
    ...pulls.map((pull) => ({ ...pull, source: `through broker ${pull.broker}` })),
    ...readBacks.map((readBack) => ({ ...readBack, startMs: Infinity })),
  ].flatMap(({ subscription, messages, startMs, source }) =>
    messages.map((message) => ({ subscription, message, startMs, source })),
  );
}
