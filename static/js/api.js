export const base = document.documentElement.dataset.base ?? "";

export class Problem extends Error {
  /** @param {{status: number, detail: string, download?: string, errors?: {field: string, message: string}[]}} body */
  constructor({ status, detail, download, errors = [] }) {
    super(detail);
    this.status = status;
    this.download = download;
    /** @type {Record<string, string>} */
    this.fields = Object.fromEntries(errors.map(({ field, message }) => [field, message]));
  }
}

const UNREACHABLE = { status: 0, detail: "The server cannot be reached. Check that it is running, and try again." };

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function call(method, path, body) {
  const json = { headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`${base}/api${path}`, { method, ...(body instanceof FormData ? { body } : json) }).catch(
    () => null,
  );
  if (response?.status === 204) return null;
  if (response?.ok)
    return response.headers.get("content-type") === "application/json" ? response.json() : response.blob();
  const explained = response?.headers.get("content-type") === "application/problem+json";
  throw new Problem(explained ? await response?.json() : UNREACHABLE);
}

/**
 * A handler for `catch`: a missing thing gives null, and any other failure goes on.
 * @param {unknown} error
 */
export function unlessMissing(error) {
  if (error instanceof Problem && error.status === 404) return null;
  throw error;
}
