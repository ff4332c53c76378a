// How an exactly-once subscription says which ack ids failed.

import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';

import grpc from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';

export const INVALID = 'PERMANENT_FAILURE_INVALID_ACK_ID';
export const UNORDERED = 'TRANSIENT_FAILURE_UNORDERED_ACK_ID';

/** @type {any} */
const types = loadSync(['google/rpc/status.proto', 'google/rpc/error_details.proto'], {
  includeDirs: [fileURLToPath(new URL('../node_modules/google-gax/build/protos', import.meta.url))],
});

/**
 * Asserts that a call fails for exactly these ack ids, in the form that every client parses.
 *
 * @param {Promise<unknown>} call
 * @param {keyof typeof grpc.status} code
 * @param {Record<string, string>} metadata the reason, by ack id
 */
export function failsFor(call, code, metadata) {
  return assert.rejects(call, (/** @type {grpc.ServiceError} */ error) => {
    assert.equal(grpc.status[error.code], code, error.message);
    const [trailer] = error.metadata.get('grpc-status-details-bin');
    assert.ok(trailer, `no details came with: ${error.message}`);
    const status = types['google.rpc.Status'].deserialize(trailer);
    assert.deepEqual([status.code, status.message], [error.code, error.details]);
    const [{ type_url: typeUrl, value }] = status.details;
    assert.equal(typeUrl, 'type.googleapis.com/google.rpc.ErrorInfo');
    assert.deepEqual(types['google.rpc.ErrorInfo'].deserialize(value), {
      reason: 'EXACTLY_ONCE_ACKID_FAILURE',
      domain: 'pubsub.googleapis.com',
      metadata,
    });
    return true;
  });
}

/**
 * Asserts that a call fails because this delivery's ack id is no longer good.
 *
 * @param {Promise<unknown>} call
 * @param {{ackId: string}} delivery
 */
export function failsAsStale(call, { ackId }) {
  return failsFor(call, 'INVALID_ARGUMENT', { [ackId]: INVALID });
}
