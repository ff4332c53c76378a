// The checker's rules for ordering, exactly-once delivery and dead-lettering.

/** @typedef {import('./history.mjs').History} History */
/** @typedef {import('./checker.mjs').Violation} Violation */

/** The ack deadline of every pull and stream. */
export const LEASE_MS = 10_000;

/**
 * @param {History} history
 * @returns {Generator<Violation>}
 */
export function* checkFeatures(history) {
  for (const { name, features, error } of history.creates) {
    if (!features || error) continue;
    const own = ownCalls(history, name);
    if (features.ordered) yield* checkOrder(history, own);
    if (features.ordered || features.exactlyOnce) yield* checkLeases(own, features);
    if (features.exactlyOnce) yield* checkAckIds(own);
    if (features.maxAttempts) yield* checkAttempts(history, own, features.maxAttempts);
  }
}

/**
 * What the dead-letter topics hold from one subscription.
 *
 * @param {History} history
 * @param {string} subscription
 */
export function deadLettersOf({ readBacks }, subscription) {
  const all = readBacks.flatMap(({ messages }) => messages);
  return all.filter(({ deadLetter }) => deadLetter?.source === subscription);
}

/**
 * The ack was turned down, so it had no effect.
 *
 * @param {import('./history.mjs').Ack} ack
 */
export const isRefused = ({ error }) => error === 'INVALID_ARGUMENT';

/** @typedef {ReturnType<typeof ownCalls>} Own */

/**
 * A delivery's lease lasts at least to its `sureUntilMs`. Any nack by its receiver may end it, since
 * that calls back the later messages of a key.
 *
 * @param {History} history
 * @param {string} name
 */
function ownCalls(history, name) {
  /** @type {<Call extends {subscription: string}>(calls: Call[]) => Call[]} */
  const own = (calls) => calls.filter(({ subscription }) => subscription === name);
  const [acks, nacks] = [own(history.acks), own(history.nacks)];
  const deliveries = own(history.pulls).flatMap(({ messages, receiver, startMs, endMs }) =>
    messages.map((message) => ({ ...message, receiver, startMs, endMs, sureUntilMs: 0 })),
  );
  const nackedAtMs = firstStarts(nacks, 'ackIds');
  for (const [, received] of groupBy(deliveries, ({ receiver }) => receiver)) {
    const untilMs = received.reduce(
      (least, { ackId }) => Math.min(least, nackedAtMs.get(ackId) ?? Infinity),
      received[0].startMs + LEASE_MS,
    );
    for (const delivery of received) delivery.sureUntilMs = untilMs;
  }
  return { name, acks, nacks, deliveries };
}

/**
 * Each earlier message of a key was acked, or has come to the same receiver since it last went back.
 *
 * @param {History} history
 * @param {Own} own
 */
function* checkOrder({ publishes }, { name, acks, deliveries }) {
  const ackedAtMs = firstStarts(acks, 'keys');
  const seen = new Set(deliveries.map(({ key }) => key));
  const stored = publishes
    .filter(({ orderingKey }) => orderingKey)
    .sort((one, other) => one.startMs - other.startMs)
    .flatMap((publish) => publish.messages.map(({ key }, index) => ({ key, publish, index })))
    .filter(({ key, publish }) => !publish.error || seen.has(key));
  const byKey = new Map(stored.map((message) => [message.key, message]));
  const queues = groupBy(stored, ({ publish }) => publish.orderingKey);
  /** @type {(one: (typeof stored)[0], other: (typeof stored)[0]) => boolean} */
  const precedes = (one, other) =>
    one.publish === other.publish
      ? one.index < other.index
      : !one.publish.error && one.publish.endMs < other.publish.startMs;

  /** @type {Map<string, typeof stored>} */
  const runs = new Map();
  for (const { key, receiver, endMs } of deliveries) {
    const message = byKey.get(key);
    if (!message) continue;
    /** @param {{key: string}} other */
    const isAcked = (other) => (ackedAtMs.get(other.key) ?? Infinity) < endMs;
    const queue = queues.get(message.publish.orderingKey) ?? [];
    while (queue.length > 0 && isAcked(queue[0])) queue.shift();
    const runId = `${receiver} ${message.publish.orderingKey}`;
    const run = (runs.get(runId) ?? []).filter(
      (each) => !isAcked(each) && !precedes(message, each),
    );
    for (const other of queue) {
      if (other.publish.startMs > message.publish.startMs) break;
      if (!precedes(other, message) || isAcked(other) || run.includes(other)) continue;
      yield { rule: 'order', detail: `${name} delivered ${key} ahead of ${other.key}` };
    }
    runs.set(runId, [...run, message]);
  }
}

/**
 * @param {Own} own
 * @param {import('./history.mjs').Features} features
 */
function* checkLeases({ name, deliveries }, { exactlyOnce }) {
  const guarded = deliveries.filter(({ orderingKey }) => exactlyOnce || orderingKey);
  for (const [key, all] of groupBy(guarded, (delivery) => delivery.key)) {
    for (const [one, other] of pairs(all)) {
      if (one.endMs >= other.sureUntilMs || other.endMs >= one.sureUntilMs) continue;
      yield { rule: 'leased', detail: `${name} delivered ${key} inside an earlier lease` };
    }
  }
}

/** @param {Own} own */
function* checkAckIds({ name, acks, deliveries }) {
  /** @type {Set<string | undefined>} */
  const confirmed = new Set(acks.filter(({ error }) => !error).flatMap(({ ackIds }) => ackIds));
  for (const [key, all] of groupBy(deliveries, (delivery) => delivery.key)) {
    for (const [one, later] of pairs(all)) {
      if (confirmed.has(one.ackId) && (confirmed.has(later.ackId) || later.startMs > one.endMs)) {
        yield { rule: 'ack id', detail: `${name} took an older ack id of ${key}` };
      }
    }
  }
  const byId = new Map(deliveries.map((delivery) => [delivery.ackId, delivery]));
  for (const { ackIds, keys, endMs } of acks.filter(isRefused)) {
    if (ackIds.every((id) => endMs < (byId.get(id)?.sureUntilMs ?? 0))) {
      yield { rule: 'ack id', detail: `${name} refused the live ack id of ${keys}` };
    }
  }
}

/**
 * Each failed attempt takes a nack or a whole lease.
 *
 * @param {History} history
 * @param {Own} own
 * @param {number} maxAttempts
 */
function* checkAttempts(history, { name, nacks }, maxAttempts) {
  const nacksOf = groupBy(
    nacks.flatMap(({ keys }) => keys),
    (key) => key,
  );
  for (const { key, deadLetter } of deadLettersOf(history, name)) {
    const { attempts = 0, afterMs = 0 } = deadLetter ?? {};
    const failures = (nacksOf.get(key)?.length ?? 0) + Math.floor(afterMs / LEASE_MS);
    if (Math.min(attempts, failures) >= maxAttempts) continue;
    const detail = `${name} forwarded ${key} as attempt ${attempts}, after ${failures} failures at most`;
    yield { rule: 'early', detail };
  }
}

/**
 * When each message, or each ack id, was first named in one of the calls.
 *
 * @param {import('./history.mjs').Ack[]} calls
 * @param {'keys' | 'ackIds'} field
 */
function firstStarts(calls, field) {
  /** @type {Map<string | undefined, number>} */
  const starts = new Map();
  for (const call of calls) {
    for (const each of call[field]) {
      starts.set(each, Math.min(call.startMs, starts.get(each) ?? Infinity));
    }
  }
  return starts;
}

/**
 * @template Item, Key
 * @param {Item[]} items
 * @param {(item: Item) => Key} keyOf
 */
function groupBy(items, keyOf) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/**
 * @template Item
 * @param {Item[]} items
 */
function pairs(items) {
  return items.flatMap((one, index) => items.slice(index + 1).map((later) => [one, later]));
}
