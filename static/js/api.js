import { link, readOnly, remembered } from "./link.js";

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

/** What the page sends in place of its cookie, if it was opened through a link. */
export let key = link && (readOnly ? link.token : (remembered("key") ?? link.token));

/** @type {Promise<boolean> | undefined} */
let admission;

/** Get a workspace, where the page may: as a visitor through its link, or on an open server. */
async function seekAdmission() {
  if (!link) return "open" in document.documentElement.dataset && (await fetch(`${base}/join`, { method: "POST" })).ok;
  if (readOnly) return false;
  const response = await fetch(`${base}/api/workspaces`, { method: "POST", headers: bearer(link.token) });
  if (!response.ok) throw new Problem(await response.json());
  key = `${(await response.json()).token}`;
  remembered("key", key);
  return true;
}

/** @param {string | null} token @returns {Record<string, string>} */
const bearer = (token) => (token ? { authorization: `Bearer ${token}` } : {});

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<Response>}
 */
export async function request(method, path, body) {
  const send = () => {
    const form = body instanceof FormData;
    const headers = { ...bearer(key), ...(!form && { "content-type": "application/json" }) };
    return fetch(`${base}/api${path}`, { method, headers, body: form ? body : JSON.stringify(body) }).catch(() => null);
  };
  const admitted = () => {
    admission ??= seekAdmission().catch((error) => {
      admission = undefined;
      throw error instanceof Problem ? error : new Problem(UNREACHABLE);
    });
    return admission;
  };
  if (link && key === link.token) await admitted();
  let response = await send();
  if (response?.status === 401 && (await admitted())) response = await send();
  if (response?.ok) return response;
  const explained = response?.headers.get("content-type") === "application/problem+json";
  throw new Problem(explained ? await response?.json() : UNREACHABLE);
}

/**
 * @param {string} method
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<any>}
 */
export async function call(method, path, body) {
  const response = await request(method, path, body);
  if (response.status === 204) return null;
  return response.headers.get("content-type") === "application/json" ? response.json() : response.blob();
}

/**
 * A handler for `catch`: a missing thing gives null, and any other failure goes on.
 * @param {unknown} error
 */
export function unlessMissing(error) {
  if (error instanceof Problem && error.status === 404) return null;
  throw error;
}
