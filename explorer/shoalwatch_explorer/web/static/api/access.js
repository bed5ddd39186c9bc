// Signing in, and accounts.

import { get, request } from "./request.js";

/**
 * @typedef {object} Account
 * @property {string} name
 * @property {"viewer" | "staff" | "admin"} role
 */

/**
 * @typedef {object} Session
 * @property {Account | null} account Null if the visitor must sign in.
 * @property {boolean} signed_in False, though there is an account, where nobody signs in.
 */

/** @returns {Promise<Session>} */
export function fetchSession() {
  return get("/session");
}

/** @param {{ name: string, password: string }} credentials */
export function signIn(credentials) {
  return request("POST", "/session", credentials);
}

export function signOut() {
  return request("DELETE", "/session");
}

/** @returns {Promise<Account[]>} */
export function fetchAccounts() {
  return get("/accounts");
}

/** @param {{ name: string, password: string, role: string }} account */
export function putAccount(account) {
  return request("POST", "/accounts", account);
}

/** @param {string} name */
export function removeAccount(name) {
  return request("DELETE", `/accounts/${encodeURIComponent(name)}`);
}

/**
 * @param {string} name
 * @returns {Promise<{ token: string }>}
 */
export async function makeToken(name) {
  const response = await request("POST", `/accounts/${encodeURIComponent(name)}/token`);
  return response.json();
}
