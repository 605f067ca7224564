/** Makes the browser save this text as a file. */
export function download(parts: string[], fileName: string): void {
  const href = URL.createObjectURL(new Blob(parts, { type: 'text/plain' }));
  Object.assign(document.createElement('a'), { href, download: fileName }).click();
  URL.revokeObjectURL(href);
}
