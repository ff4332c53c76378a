// usage: node clang-tidy.mjs [FILE...]
//
// Runs clang-tidy on the sources of a finished build, and remembers the ones that pass. A result
// is keyed on the tool, its settings, the compile command and the contents of every file that the
// source includes, with the checkout's own path left out, so all checkouts share the cache.

import { execFile, execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, homedir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

/** @typedef {{file: string, command: string}} Compilation an entry of compile_commands.json */

const ROOT = path.resolve(fileURLToPath(import.meta.url), '../..');
const BUILD = path.join(ROOT, 'build');
const CACHE = path.join(homedir(), '.cache/tidings/clang-tidy');
const CLANG_TIDY = 'clang-tidy-16';
const OPTIONS = ['--quiet', `-p=${BUILD}`, `--config-file=${ROOT}/.clang-tidy`];

/** @param {string | Buffer} data */
const sha256 = (data) => createHash('sha256').update(data).digest('hex');

/** @type {Map<string, string>} */
const contentHashes = new Map();

/** @param {string} file */
function contentHash(file) {
  if (!contentHashes.has(file)) contentHashes.set(file, sha256(readFileSync(file)));
  return contentHashes.get(file);
}

/** @returns {Map<string, string[]>} for each source, all that the compiler read for it */
function readInputs() {
  const log = execFileSync('ninja', ['-C', BUILD, '-t', 'deps'], { maxBuffer: 1 << 30 });
  const inputs = new Map();
  for (const record of log.toString().split('\n\n')) {
    const [, ...lines] = record.split('\n');
    const files = lines.map((line) => path.resolve(BUILD, line.trim()));
    inputs.set(files[0], files);
  }
  return inputs;
}

/**
 * @param {Compilation} compilation
 * @param {string[] | undefined} inputs
 * @param {string} settings
 */
function cacheEntry({ file, command }, inputs, settings) {
  if (!inputs) throw new Error(`${file} has not been built; run ./dev build first`);
  const parts = [settings, command, ...inputs.map((input) => `${input} ${contentHash(input)}`)];
  return path.join(CACHE, sha256(parts.join('\n').replaceAll(ROOT, '')));
}

/**
 * @param {string} file
 * @returns {Promise<boolean>} whether it passed
 */
function tidy(file) {
  return new Promise((resolve) => {
    execFile(CLANG_TIDY, [...OPTIONS, file], { maxBuffer: 1 << 28 }, (error, findings) => {
      console.log(`${error ? 'FAILED' : 'ok'} ${path.relative(ROOT, file)}`);
      if (error) console.log(findings || error.message);
      resolve(!error);
    });
  });
}

/** @param {string[]} chosen absolute paths; none means all but generated code */
function readCompilations(chosen) {
  /** @type {Compilation[]} */
  const all = JSON.parse(readFileSync(path.join(BUILD, 'compile_commands.json'), 'utf8'));
  if (chosen.length === 0) return all.filter(({ file }) => !file.startsWith(BUILD + path.sep));
  return chosen.map((wanted) => {
    const compilation = all.find(({ file }) => file === wanted);
    if (!compilation) throw new Error(`${wanted} is not a source of any CMake target`);
    return compilation;
  });
}

const compilations = readCompilations(process.argv.slice(2).map((file) => path.resolve(file)));
const inputs = readInputs();
const settings = [
  execFileSync(CLANG_TIDY, ['--version']),
  contentHash(path.join(ROOT, '.clang-tidy')),
  ...OPTIONS,
].join('\n');
const pending = compilations
  .map((each) => ({ file: each.file, entry: cacheEntry(each, inputs.get(each.file), settings) }))
  .filter(({ entry }) => !existsSync(entry));
console.log(`${compilations.length} sources, ${pending.length} of them not passed before`);

mkdirSync(CACHE, { recursive: true });
const queue = pending.values();
const workers = Array.from({ length: availableParallelism() }, async () => {
  for (const { file, entry } of queue) {
    if (await tidy(file)) writeFileSync(entry, '');
    else process.exitCode = 1;
  }
});
await Promise.all(workers);
