// Looks at and damages the files of a broker's volume.

import assert from 'node:assert/strict';
import { closeSync, openSync, readFileSync, readSync, readdirSync } from 'node:fs';
import { statSync, writeSync } from 'node:fs';
import { join } from 'node:path';

/**
 * The files in and under a folder that are not empty, sorted by path.
 *
 * @param {string} folder
 */
export function filesIn(folder) {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .sort()
    .flatMap((name) => {
      const path = join(folder, name);
      const stats = statSync(path, { throwIfNoEntry: false });
      return stats?.isFile() && stats.size > 0 ? [{ path, bytes: stats.size }] : [];
    });
}

/**
 * The length of a file without the zeros at its end, which are only preallocated.
 *
 * @param {string} path
 */
export function writtenBytes(path) {
  const contents = readFileSync(path);
  const zeros = Buffer.alloc(4096);
  let end = contents.length;
  while (end >= zeros.length && zeros.equals(contents.subarray(end - zeros.length, end))) {
    end -= zeros.length;
  }
  return contents.subarray(0, end).findLastIndex((byte) => byte !== 0) + 1;
}

/**
 * Changes the file in place, so that a running broker sees it too.
 *
 * @param {string} path
 * @param {number} position of the byte
 */
export function flipBit(path, position, bit = 0) {
  const file = openSync(path, 'r+');
  const byte = Buffer.alloc(1);
  readSync(file, byte, 0, 1, position);
  byte[0] ^= 1 << bit;
  writeSync(file, byte, 0, 1, position);
  closeSync(file);
}

/**
 * Flips a bit in each stored copy of a message.
 *
 * @param {string} volume
 * @param {string} text of the message
 */
export function damageMessage(volume, text) {
  let copies = 0;
  for (const { path } of filesIn(`${volume}/segments`)) {
    const contents = readFileSync(path);
    for (let at = -1; (at = contents.indexOf(text, at + 1)) >= 0; copies++) flipBit(path, at);
  }
  assert.ok(copies > 0, `${volume} does not hold "${text}"`);
}

/**
 * @param {string} volume
 * @param {string} text of a message
 */
export function holdsMessage(volume, text) {
  return filesIn(`${volume}/segments`).some(({ path }) => readFileSync(path).includes(text));
}
