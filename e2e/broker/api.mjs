// The broker's gRPC API with nothing in between: no retries, batching or lease management.

import { fileURLToPath } from 'node:url';

import grpc from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';

import { waitFor } from '../support/wait.mjs';

/** @typedef {{timeoutMs?: number, signal?: AbortSignal}} CallOptions */

const CALL_TIMEOUT_MS = 60_000;

const definitions = loadSync(['tidings/v1/admin.proto', 'google/iam/v1/iam_policy.proto'], {
  includeDirs: [
    '../../proto',
    '../node_modules/@google-cloud/pubsub/build/protos',
    '../node_modules/google-gax/build/protos',
  ].map((path) => fileURLToPath(new URL(path, import.meta.url))),
  longs: Number,
  enums: String,
  arrays: true,
});

/** @param {string} name */
const service = (name) => /** @type {grpc.ServiceDefinition} */ (definitions[name]);

/** @type {grpc.ServiceDefinition} */
export const METHODS = {
  ...service('google.pubsub.v1.Publisher'),
  ...service('google.pubsub.v1.Subscriber'),
  ...service('google.pubsub.v1.SchemaService'),
  ...service('google.iam.v1.IAMPolicy'),
  AdminSeek: service('tidings.v1.Admin').Seek,
  Peek: service('tidings.v1.Admin').Peek,
  WatchBacklog: service('tidings.v1.Admin').WatchBacklog,
};

/**
 * A path that is not in METHODS takes and gives bytes. Any method takes bytes as its request.
 *
 * @param {string} method
 * @returns {[string, (request: any) => Buffer, (response: Buffer) => any]}
 */
function codec(method) {
  const known = METHODS[method];
  return [
    known?.path ?? method,
    (request) => (Buffer.isBuffer(request) ? request : known.requestSerialize(request)),
    known?.responseDeserialize ?? ((bytes) => bytes),
  ];
}

/** A streaming call, and all that it has received. */
export class Stream {
  /** @type {any[]} */
  responses = [];
  /** @type {grpc.StatusObject | undefined} */
  status;

  /** @param {grpc.ClientDuplexStream<any, any>} call */
  constructor(call) {
    this.call = call;
    call.on('data', (response) => this.responses.push(response));
    call.on('status', (status) => (this.status = status));
    call.on('error', () => {}); // `status` has it.
  }

  /** The messages of a StreamingPull. */
  get received() {
    return this.responses.flatMap((response) => response.receivedMessages);
  }

  /**
   * Waits until `count` messages have come in all, and returns those that have.
   *
   * @param {number} count
   */
  async receive(count) {
    const settled = () => this.status || this.received.length >= count;
    await waitFor(`${count} messages`, settled, { intervalMs: 5 });
    if (this.received.length < count) throw new Error(`the stream ended: ${this.status?.details}`);
    return this.received;
  }

  /** Waits for the end, and gives the name of the status code with its text. */
  async ended() {
    const { code, details } = await waitFor('the stream to end', () => this.status, {
      intervalMs: 5,
    });
    return `${grpc.status[code]}: ${details}`;
  }
}

/** One connection. */
export class Api {
  /** @type {Stream[]} */
  #streams = [];

  /**
   * @param {string} address
   * @param {grpc.ChannelOptions} [options]
   */
  constructor(address, options) {
    this.client = new grpc.Client(address, grpc.credentials.createInsecure(), {
      'grpc.max_receive_message_length': -1,
      'grpc.use_local_subchannel_pool': 1,
      ...options,
    });
  }

  /**
   * @param {string} method
   * @param {object} request
   * @param {CallOptions} [options]
   * @returns {Promise<any>}
   */
  call(method, request, { timeoutMs = CALL_TIMEOUT_MS, signal } = {}) {
    const options = { deadline: Date.now() + timeoutMs };
    return new Promise((resolve, reject) => {
      const call = this.client.makeUnaryRequest(
        ...codec(method),
        request,
        options,
        (error, response) => (error ? reject(error) : resolve(response)),
      );
      signal?.addEventListener('abort', () => call.cancel());
    });
  }

  /**
   * @param {string} method
   * @param {object} firstRequest
   */
  stream(method, firstRequest) {
    const stream = new Stream(this.client.makeBidiStreamRequest(...codec(method)));
    stream.call.write(firstRequest);
    this.#streams.push(stream);
    return stream;
  }

  watchBacklog() {
    const stream = this.stream('WatchBacklog', {});
    stream.call.end();
    return stream;
  }

  close() {
    for (const stream of this.#streams) stream.call.cancel();
    this.client.close();
  }
}
