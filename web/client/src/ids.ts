// Unique ids. `crypto.randomUUID` is missing on pages served over plain HTTP.

export function randomId(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (n) => n.toString(36)).join("-");
}
