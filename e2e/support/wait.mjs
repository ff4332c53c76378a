import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Polls `condition` until it returns something truthy, and returns that. An exception counts as
 * "not yet", so a condition may assert; the last one is reported if time runs out.
 *
 * @template T
 * @param {string} description completes "timed out waiting for ..."
 * @param {() => T | Promise<T>} condition
 * @param {{timeoutMs?: number, intervalMs?: number}} [options]
 * @returns {Promise<NonNullable<T>>}
 */
export async function waitFor(
  description,
  condition,
  { timeoutMs = 60_000, intervalMs = 100 } = {},
) {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    let failure;
    try {
      const result = await condition();
      if (result) return result;
    } catch (error) {
      failure = error;
    }
    if (performance.now() >= deadline) {
      const detail = failure instanceof Error ? `: ${failure.message}` : '';
      throw new Error(`timed out after ${timeoutMs} ms waiting for ${description}${detail}`, {
        cause: failure,
      });
    }
    await sleep(intervalMs);
  }
}
