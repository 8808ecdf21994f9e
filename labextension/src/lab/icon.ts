import { LabIcon } from "@jupyterlab/ui-components";

export const icon = new LabIcon({
  name: "agentic-nb:workflow",
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">
    <path class="jp-icon3" fill="none" stroke="#616161" stroke-width="2" stroke-linejoin="round"
      d="M2 9h6v6H2zM16 3h6v6h-6zM16 15h6v6h-6zM8 12h4M16 6h-4v12h4"/></svg>`,
});
