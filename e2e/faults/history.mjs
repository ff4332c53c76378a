// What the clients of a run saw. All times come from one monotonic clock.

/**
 * @typedef {object} Call
 * @property {number} broker the node id that it was sent to
 * @property {number} startMs
 * @property {number} endMs
 * @property {string} [error] the name of its status code; without one, the call was confirmed
 *
 * @typedef {{key: string, digest: string}} Sent a message; no two have the same key
 * @typedef {{source: string, attempts: number, afterMs: number}} DeadLetter the subscription that
 *   forwarded a message, and how long after its publishing
 * @typedef {Sent & {id: string, publishTime: string, bytes: number, orderingKey?: string,
 *   ackId?: string, deadLetter?: DeadLetter}} Delivered
 * @typedef {{messages: number, bytes: number}} Backlog
 * @typedef {{ordered?: boolean, exactlyOnce?: boolean, maxAttempts?: number,
 *   deadLetterTopic?: string}} Features
 *
 * @typedef {Call & {name: string, topic?: string, features?: Features}} Create with a topic, of a
 *   subscription
 * @typedef {Call & {topic: string, orderingKey?: string, messages: Sent[], ids: string[]}} Publish
 * @typedef {Call & {subscription: string, receiver: number, messages: Delivered[]}} Pull or a
 *   response on a stream, which starts when the stream does. Only those share a receiver
 * @typedef {Call & {subscription: string, keys: string[], ackIds: string[]}} Ack or a nack
 *
 * @typedef {object} ReadBack all that a subscription held once the faults and the load had ended
 * @property {string} subscription
 * @property {string} source how it was read
 * @property {Delivered[]} messages each once
 * @property {{broker: number, backlog?: Backlog}[]} figures what the brokers said that it held
 *
 * @typedef {{broker: number, names: string[]}} Listing the topics and subscriptions at the end
 */

export class History {
  /** @type {Create[]} */
  creates = [];
  /** @type {Publish[]} */
  publishes = [];
  /** @type {Pull[]} */
  pulls = [];
  /** @type {Ack[]} */
  acks = [];
  /** @type {Ack[]} */
  nacks = [];
  /** @type {ReadBack[]} */
  readBacks = [];
  /** @type {Listing[]} */
  listings = [];
}
