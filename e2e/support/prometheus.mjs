/** @typedef {{name: string, labels: Record<string, string>, value: number}} Sample */

/**
 * Reads Prometheus's text format.
 *
 * @param {string} text
 * @returns {Sample[]}
 */
export function parseSamples(text) {
  const lines = text.split('\n').filter((line) => line && !line.startsWith('#'));
  return lines.map((line) => {
    const match = /^(\w+)(?:\{(.*)\})? (\S+)$/.exec(line);
    if (!match) throw new Error(`not a Prometheus sample: ${line}`);
    const [, name, labelText = '', value] = match;
    const pairs = [...labelText.matchAll(/(\w+)=("(?:[^"\\]|\\.)*")/g)];
    const labels = Object.fromEntries(pairs.map(([, key, quoted]) => [key, JSON.parse(quoted)]));
    return { name, labels, value: Number(value) };
  });
}
