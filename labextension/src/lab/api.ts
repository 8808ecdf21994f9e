import { PathExt, URLExt } from "@jupyterlab/coreutils";
import { ServerConnection } from "@jupyterlab/services";
import type { ErrorBody } from "./shapes";

export class Refused extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The server's API for one folder. Kernels work in their notebook's folder, so each has its runs. */
export class Api {
  constructor(
    private readonly settings: ServerConnection.ISettings,
    readonly folder = "",
  ) {}

  in(folder: string): Api {
    return new Api(this.settings, folder);
  }

  beside(file: string): Api {
    return this.in(PathExt.dirname(file));
  }

  async ask<T>(method: string, path: string, body?: object): Promise<T> {
    // Polling must not keep an idle server from being shut down.
    const idle = method === "GET" ? { no_track_activity: "1" } : {};
    const query = URLExt.objectToQueryString({ folder: this.folder, ...idle });
    const url = URLExt.join(this.settings.baseUrl, "agentic/api", path) + query;
    const request = { method, body: body && JSON.stringify(body) };
    const response = await ServerConnection.makeRequest(url, request, this.settings);
    if (response.ok) return response.json();
    const { message }: Pick<ErrorBody, "message"> = await response
      .json()
      .catch(() => ({ message: response.status === 404 ? NO_SERVER : response.statusText }));
    throw new Refused(response.status, message);
  }
}

/** A file in `workflows` is run from the folder above. */
export const projectOf = (file: string) => PathExt.dirname(file).replace(/(^|\/)workflows$/, "");

const NO_SERVER =
  "The server extension is off. Run `jupyter server extension enable agentic_nb.server`, and restart Jupyter.";

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : `${error}`);
