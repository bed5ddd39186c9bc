// Taking data away.

import { API, download, get } from "./request.js";

export const OPENAPI_URL = `${API}/openapi.json`;

/**
 * The part of the OpenAPI description that the pages read: by path and then by method, what a route does.
 * @typedef {{ paths: Record<string, Record<string, { description: string }>> }} ApiDescription
 */

/** @returns {Promise<ApiDescription>} */
export function fetchApiDescription() {
  return get("/openapi.json");
}

/** @returns {Promise<Record<string, string[]>>} Every table, with the filters that it takes. */
export function fetchFiltersByTable() {
  return get("/tables");
}

/**
 * @param {string} file As "counts.csv".
 * @param {URLSearchParams} filters
 */
export function exportUrl(file, filters) {
  return `${API}/exports/${file}?${filters}`;
}

/**
 * @param {string} name
 * @param {URLSearchParams} parameters Filters, and what the archive should say of itself.
 */
export function downloadArchive(name, parameters) {
  return download(`/exports/${name}.zip?${parameters}`, `shoalwatch-${name}.zip`);
}
