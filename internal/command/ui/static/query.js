// Values go into a query only through these, so that they stay values.

export const escapeField = (name) => name.replace(/[^\p{L}\p{N}_.@]/gu, "\\$&");

const quote = (text) => `"${text.replace(/["\\]/g, "\\$&")}"`;

// narrowed adds field:value to a query, or the value alone without a field.
export function narrowed(query = "", field, value) {
  const clause = (field ? `${escapeField(field)}:` : "") + quote(value);
  return `${/\bOR\b|\|\|/.test(query) ? `(${query})` : query} ${clause}`.trim();
}
