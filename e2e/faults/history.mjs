// What the clients of a run saw. All times come from one monotonic clock.

/**
 * @typedef {object} Call
 * @property {number} broker the node id that it was sent to
 * @property {number} startMs
 * @property {number} endMs
 * @property {string} [error] the name of its status code; without one, the call was confirmed
 *
 * @typedef {{key: string, digest: string}} Sent a message; no two have the same key
 * @typedef {Sent & {id: string, publishTime: string, bytes: number}} Delivered
 * @typedef {{messages: number, bytes: number}} Backlog
 *
 * @typedef {Call & {name: string, topic?: string}} Create with a topic, of a subscription
 * @typedef {Call & {topic: string, messages: Sent[], ids: string[]}} Publish
 * @typedef {Call & {subscription: string, messages: Delivered[]}} Pull or a response on a stream,
 *   which starts when the stream does
 * @typedef {Call & {subscription: string, keys: string[]}} Ack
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
  /** @type {ReadBack[]} */
  readBacks = [];
  /** @type {Listing[]} */
  listings = [];
}
