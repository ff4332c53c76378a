// Measures the time from a publish to an idle subscription until the scale-up request is sent.

import { eventually, Stack } from './fixture.mjs';

const ROUNDS = 100;

const stack = await Stack.start();
try {
  const autoscale = { targetRef: { name: 'worker' }, maxReplicas: 1, cooldown: '0s' };
  const shop = await stack.shop({ autoscale });
  await shop.applyWorkload('worker');
  await shop.reaches('subscription/billing', 'Active', 'Autoscaling');
  const settlesAt = (/** @type {number} */ replicas) =>
    eventually(async () => (await shop.get('deployment/worker')).status.replicas ?? 0, replicas);

  /** @type {number[]} */
  const delays = [];
  for (let round = 0; round < ROUNDS; round++) {
    const start = performance.now();
    const requested = new Promise((resolve) => {
      stack.proxy.intercept = ({ method, url, time }) => {
        if (method === 'PATCH' && url.endsWith('/scale')) resolve(time);
      };
    });
    await shop.publish(1);
    delays.push((await requested) - start);
    await settlesAt(1);
    await shop.drain();
    await settlesAt(0);
  }
  delays.sort((a, b) => a - b);
  const [median, p90, worst] = [0.5, 0.9, 1].map((part) => delays[part * ROUNDS - 1].toFixed(1));
  console.log(
    `publish to scale-up request, ${ROUNDS} rounds: median ${median} ms, p90 ${p90} ms, worst ${worst} ms`,
  );
} finally {
  await stack.stop();
}
