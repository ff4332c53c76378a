import { fileURLToPath } from 'node:url';

import grpc from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';

const PROTO = fileURLToPath(new URL('../../operator/keda/external_scaler.proto', import.meta.url));
const { ExternalScaler } = /** @type {any} */ (
  grpc.loadPackageDefinition(loadSync(PROTO, { longs: Number, defaults: true }))
).externalscaler;

/** A client of the external scaler, on a connection of its own. @param {string} address */
export function connectAsKeda(address) {
  return new ExternalScaler(address, grpc.credentials.createInsecure(), {
    'grpc.use_local_subchannel_pool': 1,
  });
}
