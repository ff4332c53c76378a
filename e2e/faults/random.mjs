import { createHash } from 'node:crypto';

/** Choices that follow from a seed. */
export class Random {
  #seed;
  #draws = 0;

  /** @param {string} seed */
  constructor(seed) {
    this.#seed = seed;
  }

  /**
   * Another source, whose choices do not depend on how many this one makes.
   *
   * @param {string | number} name
   */
  fork(name) {
    return new Random(`${this.#seed}/${name}`);
  }

  /**
   * A whole number from 0 to `limit - 1`.
   *
   * @param {number} limit
   */
  below(limit) {
    const digest = createHash('sha256').update(`${this.#seed}#${this.#draws++}`).digest();
    return Math.floor((digest.readUInt32BE() / 2 ** 32) * limit);
  }

  /**
   * @template T
   * @param {readonly T[]} choices
   */
  pick(choices) {
    return choices[this.below(choices.length)];
  }

  /**
   * @template T
   * @param {readonly T[]} items
   */
  shuffled(items) {
    const left = [...items];
    return items.map(() => left.splice(this.below(left.length), 1)[0]);
  }
}
