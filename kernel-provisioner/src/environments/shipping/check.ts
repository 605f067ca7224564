/** Refuses an archive that would fail on a node, where the reason is much harder to see. */
import path from 'node:path';
import { FailureError } from '../../model/failure';
import type { ArchiveContents, ArchiveEntry } from './read-archive';
import { ArchiveTree, plainName } from './tree';

const REPACK = 'Pack the environment as a .tar.gz, with conda-pack or venv-pack.';
const PYTHON = /^((?:[^/]+\/)?)bin\/python3?$/;
const PACKAGE = /^lib(?:64)?\/python3\.\d+t?\/site-packages\/([^/]+)\/__init__\.pyc?$/;

/** Where the environment is in an archive that has passed the checks, and what it holds. */
export interface ArchiveSummary {
  root: string;
  /** The packages that its Python can import. */
  packages: string[];
}

function refuse(problem: string, fix: string): never {
  throw new FailureError('bad-archive', `${problem} ${fix}`);
}

function checkPlace(tree: ArchiveTree, { name, type, text = '' }: ArchiveEntry): void {
  const leaves = (written: string) => written.startsWith('/') || written.split('/').includes('..');
  const fix = 'Pack it again from inside the environment\'s folder, with no "../" or leading "/".';
  if (leaves(name) || (type === 'link' && leaves(text))) {
    refuse(`The entry ${name} points outside the archive.`, fix);
  }
  if (tree.resolve(path.posix.dirname(plainName(name))).type === 'outside') {
    refuse(
      `The entry ${name} lies behind a link that leaves the archive.`,
      'Remove that link, and pack again.'
    );
  }
}

function checkLink(tree: ArchiveTree, name: string, { text }: ArchiveEntry): void {
  const end = tree.resolve(name);
  // YARN walks all that it unpacks, and a link to a folder above itself has no bottom.
  const holdsItself = end.type === 'inside' && (end.path === '' || name.startsWith(`${end.path}/`));
  if (end.type === 'loop' || holdsItself) {
    refuse(
      `The link ${name} → ${text} is a loop.`,
      'Remove it from the environment, and pack again.'
    );
  }
}

/** A program or a library that holds nothing but the name of another was a link once. */
function wasLink(tree: ArchiveTree, name: string, { type, text }: ArchiveEntry): boolean {
  if (
    type !== 'file' ||
    !text ||
    /\s/.test(text) ||
    !/(^|\/)bin\/[^/]+$|\.so(\.\d+)*$/.test(name)
  ) {
    return false;
  }
  return text.startsWith('/') || tree.entries.has(path.posix.join(path.posix.dirname(name), text));
}

function findRoot(tree: ArchiveTree): string {
  const [python] = [...tree.entries.keys()]
    .filter(name => PYTHON.test(name))
    .sort((a, b) => a.length - b.length);
  if (!python) {
    refuse('It has no bin/python.', REPACK);
  }
  const end = tree.resolve(python);
  // A virtual environment links to a Python that the nodes must have, which only they can tell.
  const found =
    end.type === 'inside'
      ? tree.entries.has(end.path)
      : end.type === 'outside' && end.target.startsWith('/');
  if (!found) {
    refuse(`The link ${python} → ${tree.entries.get(python)?.text} leads to no Python.`, REPACK);
  }
  return PYTHON.exec(python)![1];
}

/**
 * Checks an archive's paths, links, Python and ipykernel. Throws a `FailureError` that names the
 * entry at fault.
 */
export function checkContents({
  format,
  entries
}: Pick<ArchiveContents, 'format' | 'entries'>): ArchiveSummary {
  const tree = new ArchiveTree(entries);
  entries.forEach(entry => checkPlace(tree, entry));
  for (const [name, entry] of tree.entries) {
    if (entry.type === 'symlink' && format === 'zip') {
      refuse(
        `The entry ${name} is a link, and a zip loses its links when YARN unpacks it.`,
        REPACK
      );
    } else if (entry.type === 'symlink') {
      checkLink(tree, name, entry);
    } else if (wasLink(tree, name, entry)) {
      refuse(`It has lost its links: ${name} is a text file that says "${entry.text}".`, REPACK);
    }
  }
  const root = findRoot(tree);
  const inside = [...tree.entries.keys()].flatMap(name =>
    name.startsWith(root) ? [name.slice(root.length)] : []
  );
  const packages = new Set(inside.flatMap(name => PACKAGE.exec(name)?.[1] ?? []));
  if (!packages.has('ipykernel')) {
    refuse(
      `It has no ${root}lib/python3.*/site-packages/ipykernel.`,
      'Install ipykernel in the environment itself, and pack again.'
    );
  }
  return { root, packages: [...packages] };
}
