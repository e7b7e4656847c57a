// Requests to the server, with the token. The token lasts as long as the tab.

export const setToken = (token) => sessionStorage.setItem("token", token);

/** The response if it is a success; otherwise this throws the server's message. */
export async function request(address, { headers = {}, ...options } = {}) {
  const token = sessionStorage.getItem("token");
  // No token of the server's has other characters, and a header could not carry them.
  if (token && /^[ -~]+$/.test(token)) headers.Authorization = `Bearer ${token}`;
  const response = await fetch(address, { headers, ...options }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
  });
  if (!response.ok) throw new Error((await response.text()).trim() || response.statusText);
  return response;
}

export const json = async (address) => (await request(address)).json();

export function sparql(query, accept) {
  const headers = { "Content-Type": "application/sparql-query", Accept: accept };
  return request("sparql", { method: "POST", headers, body: query });
}

/** Post a file, and give each line of the answer to `listen`. Resolves to the job's result. */
export async function upload(address, file, listen, signal) {
  const response = await request(address, { method: "POST", body: file, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  const next = () => reader.read().catch(() => ({ done: true }));
  for (let chunk; !(chunk = await next()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const event of lines.map((line) => JSON.parse(line))) {
      if ("error" in event) throw new Error(event.error);
      if ("result" in event) return event.result;
      listen(event);
    }
  }
  throw new Error("The server stopped before the work was done.");
}
