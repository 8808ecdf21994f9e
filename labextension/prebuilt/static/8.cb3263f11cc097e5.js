"use strict";(self.rspackChunkagentic_nb=self.rspackChunkagentic_nb||[]).push([[8],{U(a,e,r){var t=r("I"),n=r.n(t),o=r("T"),i=(r.n(o))()(n());i.push([a.id,`/* src/canvas/styles/base.css */
agentic-nb-still {
  display: block;
}
agentic-nb-still:has(.anb) > :first-child {
  display: none;
}
.anb.anb.anb {
  --paper: var(--jp-layout-color1, #fff);
  --ink: var(--jp-ui-font-color0, #1f2328);
  --muted: color-mix(in srgb, var(--ink) 68%, var(--paper));
  --line: color-mix(in srgb, var(--ink) 18%, var(--paper));
  --wash: color-mix(in srgb, var(--ink) 4%, var(--paper));
  --accent: var(--jp-brand-color1, #1976d2);
  --good: var(--jp-success-color1, #388e3c);
  --bad: var(--jp-error-color1, #d32f2f);
  --tone: color-mix(in srgb, var(--ink) 48%, var(--paper));
  --code: var(--jp-code-font-family, monospace);
  position: relative;
  container-type: inline-size;
  box-sizing: border-box;
  width: 100%;
  margin: 4px 0;
  overflow: clip;
  border: 1px solid var(--line);
  border-radius: 8px;
  background: var(--paper);
  color: var(--ink);
  font: var(--jp-ui-font-size1, 13px) / 1.4 var(--jp-ui-font-family, system-ui, sans-serif);
  &.anb-starting {
    padding: 10px 12px;
  }
  [data-status=running] {
    --tone: var(--accent);
  }
  [data-status=waiting] {
    --tone: var(--jp-warn-color1, #f57c00);
  }
  [data-status=succeeded] {
    --tone: var(--good);
  }
  [data-status=failed],
  [data-status=interrupted],
  [data-status=rejected] {
    --tone: var(--bad);
  }
  [data-status=pending],
  [data-status=skipped],
  [data-status=cancelled] {
    --tone: color-mix(in srgb, var(--ink) 48%, var(--paper));
  }
  * {
    box-sizing: border-box;
  }
  :where(p, ul, figure, fieldset) {
    min-width: 0;
    margin: 0;
    padding: 0;
    border: 0;
  }
  :where(svg) {
    max-width: none;
    margin: 0;
  }
  :where(code) {
    padding: 0;
    background: none;
    color: inherit;
    font: 12px var(--code);
  }
  :where(button, input, textarea) {
    padding: 3px 10px;
    border: 1px solid var(--line);
    border-radius: 6px;
    background: var(--paper);
    color: inherit;
    font: inherit;
  }
  :where(button) {
    cursor: pointer;
    white-space: nowrap;
  }
  :where(button):hover {
    background: var(--wash);
  }
  :focus-visible {
    outline: 2px solid var(--accent);
    outline-offset: 1px;
  }
  [aria-disabled=true] {
    opacity: 0.45;
    cursor: default;
  }
  .anb-quiet {
    border-color: transparent;
    color: var(--muted);
  }
  .anb-link {
    padding: 0;
    border: 0;
    background: none;
    color: var(--jp-content-link-color, #0d47a1);
  }
  .anb-row {
    display: flex;
    flex-wrap: wrap;
    gap: 6px 8px;
    align-items: center;
  }
  .anb-grow {
    flex: 1 1 8em;
    min-width: 0;
    overflow-wrap: anywhere;
  }
  .anb-muted {
    color: var(--muted);
  }
  .anb-name {
    min-width: 0;
    font-size: 1.1em;
    overflow-wrap: anywhere;
  }
  .anb-time {
    color: var(--muted);
    font-size: 11px;
    font-variant-numeric: tabular-nums;
  }
  .anb-unseen {
    position: absolute;
    width: 1px;
    height: 1px;
    overflow: hidden;
    clip-path: inset(50%);
  }
  .anb-switch {
    display: inline-flex;
    button {
      border-radius: 0;
    }
    button + button {
      margin-left: -1px;
    }
    button:first-child {
      border-radius: 6px 0 0 6px;
    }
    button:last-child {
      border-radius: 0 6px 6px 0;
    }
    [aria-pressed=true] {
      background: var(--line);
      font-weight: 600;
    }
  }
  .anb-icon {
    flex: none;
    overflow: visible;
    width: 16px;
    height: 16px;
    circle {
      fill: var(--tone);
      stroke: var(--tone);
      stroke-width: 1.5;
    }
    path {
      fill: none;
      stroke: #fff;
      stroke-width: 1.7;
      stroke-linecap: round;
      stroke-linejoin: round;
    }
    &[data-status=pending] circle {
      fill: none;
    }
    &:is([data-status=running], [data-status=cancelled]) path {
      fill: #fff;
      stroke-width: 1;
    }
  }
  .anb-notice {
    padding: 4px 10px;
    border-left: 3px solid var(--tone);
    border-radius: 3px;
    background: color-mix(in srgb, var(--tone) 12%, var(--paper));
  }
  .anb-header {
    display: grid;
    gap: 6px;
    padding: 10px 12px 0;
  }
  .anb-badge {
    display: inline-flex;
    gap: 5px;
    align-items: center;
    padding: 2px 9px 2px 4px;
    border-radius: 12px;
    background: color-mix(in srgb, var(--tone) 16%, var(--paper));
    font-weight: 600;
  }
  .anb-inputs {
    display: flex;
    flex-wrap: wrap;
    gap: 2px 16px;
    color: var(--muted);
    font-size: 12px;
    list-style: none;
    code {
      color: var(--ink);
    }
  }
  .anb-toolbar {
    padding: 8px 12px;
    input {
      width: 11em;
    }
    output {
      flex-basis: 0;
      white-space: nowrap;
    }
  }
  @container (width < 640px) {
    .anb-summary {
      order: 1;
      flex-basis: 100%;
    }
    .anb-badge {
      margin-right: auto;
    }
    .anb-toolbar input {
      flex: 1 1 6em;
      width: 6em;
    }
    .anb-toolbar .anb-quiet {
      padding-inline: 6px;
      font-size: 12px;
    }
  }
}

/* src/canvas/styles/graph.css */
.anb.anb.anb {
  .anb-graph {
    position: relative;
    border-top: 1px solid var(--line);
    background: var(--wash);
  }
  .anb-frame {
    position: relative;
    contain: strict;
    cursor: grab;
    touch-action: pan-y;
    user-select: none;
  }
  .anb-panned {
    position: absolute;
    will-change: transform;
  }
  .anb-scaled {
    position: absolute;
    transform-origin: 0 0;
    background: var(--wash);
  }
  .anb-zoom {
    position: absolute;
    right: 8px;
    bottom: 8px;
  }
  .anb-edges {
    position: absolute;
    fill: none;
    stroke: color-mix(in srgb, var(--ink) 38%, var(--paper));
    stroke-width: 1.4;
    pointer-events: none;
    overflow: visible;
    .anb-lit {
      stroke: var(--accent);
      stroke-width: 2.6;
    }
    .anb-arrows {
      fill: color-mix(in srgb, var(--ink) 48%, var(--paper));
      stroke: none;
    }
  }
  .anb-box {
    position: absolute;
    border-radius: 8px;
    background: color-mix(in srgb, var(--tone) 6%, var(--paper));
    outline: 1px solid color-mix(in srgb, var(--tone) 70%, var(--paper));
    &[data-dimmed] {
      opacity: 0.25;
    }
    > .anb-edges {
      bottom: 0;
      left: 0;
    }
    &[data-status=skipped] {
      outline-style: dashed;
    }
    &:is([data-status=running], [data-status=waiting], [data-status=failed]) {
      outline: 2px solid var(--tone);
    }
  }
  .anb-step {
    display: grid;
    grid-template-columns: auto minmax(0, 1fr) auto;
    gap: 0 6px;
    align-content: center;
    align-items: center;
    width: 100%;
    height: 68px;
    padding: 0 10px 2px;
    border: 0;
    border-radius: 8px;
    text-align: left;
    b,
    .anb-line {
      overflow: hidden;
      text-overflow: ellipsis;
    }
    b {
      font-size: 13px;
      line-height: 20px;
    }
    &[aria-pressed=true] {
      box-shadow: 0 0 0 4px var(--accent);
    }
    &:focus-visible {
      outline-offset: 5px;
    }
  }
  .anb-line {
    grid-column: 1 / -1;
    color: var(--muted);
    font-size: 11px;
    line-height: 16px;
  }
  .anb-open {
    position: absolute;
    top: 43px;
    right: 6px;
    padding: 0 6px;
    font-size: 11px;
  }
  .anb-step:has(+ .anb-open) .anb-note {
    margin-right: 40px;
  }
  .anb-progress {
    position: absolute;
    inset: 61px 6px auto;
    display: flex;
    height: 4px;
    background: var(--line);
    span {
      background: var(--good);
    }
    .anb-lost {
      background:
        repeating-linear-gradient(
          135deg,
          var(--bad) 0 3px,
          var(--paper) 3px 4px);
    }
  }
  [data-zoom=middle] {
    .anb-box {
      outline-width: 2px;
    }
    .anb-line,
    .anb-time,
    .anb-open {
      display: none;
    }
    .anb-step b {
      font-size: 21px;
      line-height: 28px;
    }
    .anb-icon {
      width: 28px;
      height: 28px;
    }
    .anb-edges {
      stroke-width: 2.2;
    }
  }
  [data-zoom=far] {
    .anb-box {
      outline: none;
    }
    .anb-step {
      grid-template-columns: auto;
      justify-content: center;
      background: color-mix(in srgb, var(--tone) 30%, var(--paper));
      &[aria-pressed=true],
      &:focus-visible {
        box-shadow: 0 0 0 14px var(--accent);
      }
    }
    .anb-icon {
      width: 62px;
      height: 62px;
    }
    .anb-edges {
      stroke-width: 4;
    }
  }
  .anb-timeline {
    padding: 6px 0;
    border-top: 1px solid var(--line);
    fieldset {
      position: relative;
      overflow: hidden auto;
    }
    button.anb-lane {
      position: absolute;
      left: 0;
      width: 100%;
      border: 0;
      border-radius: 0;
      outline-offset: -2px;
    }
    [aria-pressed=true] {
      background: color-mix(in srgb, var(--accent) 14%, var(--paper));
    }
  }
  .anb-lane {
    display: grid;
    grid-template-columns: minmax(0, min(30%, 220px)) 1fr 64px;
    gap: 10px;
    align-items: center;
    padding: 0 12px;
    font-size: 12px;
    white-space: nowrap;
    > :first-child {
      overflow: hidden;
    }
    .anb-time {
      text-align: right;
    }
    &[data-critical] {
      font-weight: 600;
    }
    &[data-critical] i {
      opacity: 1;
    }
  }
  .anb-label {
    display: flex;
    gap: 6px;
    align-items: center;
    span {
      overflow: hidden;
      text-overflow: ellipsis;
    }
  }
  .anb-axis {
    position: relative;
    height: 22px;
    span {
      position: absolute;
      padding-left: 4px;
      border-left: 1px solid var(--line);
    }
  }
  .anb-track {
    position: relative;
    height: 12px;
    i {
      position: absolute;
      min-width: 3px;
      height: 100%;
      border-radius: 3px;
      background: var(--tone);
      opacity: 0.4;
    }
  }
}

/* src/canvas/styles/panels.css */
.anb.anb.anb {
  .anb-gate,
  .anb-inspector {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: 8px;
    padding: 12px;
    border-top: 1px solid var(--line);
  }
  .anb-gate {
    background: color-mix(in srgb, var(--tone) 6%, var(--paper));
    box-shadow: inset 3px 0 var(--tone);
  }
  .anb-field {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: 4px;
    > button {
      justify-self: start;
    }
  }
  .anb-question {
    font-size: 1.1em;
    white-space: pre-wrap;
  }
  .anb-primary,
  .anb-primary:hover {
    border-color: transparent;
    background: #1a7f37;
    color: #fff;
    font-weight: 600;
  }
  .anb-grid .anb-table {
    td:has(textarea, select) {
      padding: 1px 4px;
    }
    :is(textarea, select) {
      display: block;
      width: 100%;
      min-width: 6ch;
      padding: 2px 5px;
      border: 1px solid transparent;
      border-radius: 4px;
      background: var(--paper);
      color: inherit;
      font: inherit;
      resize: none;
      field-sizing: content;
      &:hover {
        border-color: var(--line);
      }
      &[data-corrected=true] {
        border-color: var(--accent);
        font-weight: 600;
      }
    }
  }
  .anb-jump,
  input[type=number] {
    width: 6em;
  }
  .anb-tabs {
    display: flex;
    flex-wrap: wrap;
    border-bottom: 1px solid var(--line);
    button {
      border: 0;
      border-radius: 0;
      color: var(--muted);
    }
    [aria-pressed=true] {
      box-shadow: inset 0 -2px var(--accent);
      color: var(--ink);
      font-weight: 600;
    }
  }
  .anb-value {
    display: grid;
    grid-template-columns: minmax(0, 1fr);
    gap: 4px;
    figcaption {
      color: var(--muted);
    }
    pre,
    textarea {
      margin: 0;
      padding: 8px 10px;
      border: 1px solid var(--line);
      border-radius: 6px;
      color: inherit;
      font: 12px / 1.5 var(--code);
    }
    pre {
      max-height: 320px;
      overflow: auto;
      background: var(--wash);
      white-space: pre-wrap;
      word-break: normal;
      overflow-wrap: anywhere;
    }
    textarea {
      resize: vertical;
    }
    img {
      max-width: 100%;
      max-height: 420px;
      margin: 0;
      justify-self: start;
      background: #fff;
    }
  }
  .anb-table {
    overflow-x: auto;
    border: 1px solid var(--line);
    border-radius: 6px;
    background: var(--paper);
    table {
      width: 100%;
      margin: 0;
      border-collapse: collapse;
      color: inherit;
      font-size: 12px;
      table-layout: auto;
    }
    thead {
      border: 0;
      background: var(--wash);
    }
    tbody tr {
      border-top: 1px solid var(--line);
      background: none;
    }
    th,
    td {
      padding: 4px 10px;
      text-align: left;
      vertical-align: top;
    }
    th {
      white-space: nowrap;
    }
    td {
      white-space: pre-wrap;
    }
    tr > th:first-child {
      width: 1%;
      color: var(--muted);
      font-weight: normal;
    }
    .anb-more {
      margin-left: 6px;
    }
  }
}

/* src/lab/lab.css */
.cm-editor {
  :is(.anb-magic, .anb-magic *) {
    color: var(--jp-mirror-editor-meta-color);
    font-weight: normal;
  }
  :is(.anb-expression, .anb-expression *) {
    color: var(--jp-mirror-editor-variable-2-color);
    font-weight: normal;
  }
  .anb-expression {
    background: color-mix(in srgb, var(--jp-brand-color1) 14%, transparent);
  }
}
.cm-tooltip.cm-tooltip:has(.cm-diagnostic) {
  max-width: 44em;
  border: 1px solid var(--jp-border-color1);
  background: var(--jp-layout-color1);
  color: var(--jp-ui-font-color1);
  font: var(--jp-ui-font-size1) / 1.4 var(--jp-ui-font-family);
}
.anb-record > .anb-served:has(.anb) + * > :first-child {
  display: none;
}
.anb-preview-button .jp-ToolbarButtonComponent-label {
  margin-left: 4px;
}
.anb-fault {
  margin: 8px 0;
  padding: 8px 10px;
  border-left: 3px solid var(--jp-error-color1);
  background: var(--jp-rendermime-error-background);
  color: var(--jp-ui-font-color0);
  font: 12px / 1.4 var(--jp-code-font-family);
  white-space: pre-wrap;
}
.anb-tab.anb-tab {
  padding: 4px 8px;
  overflow: auto;
  background: var(--jp-layout-color1);
}
.anb-panel.anb-panel {
  min-width: var(--jp-sidebar-min-width);
  overflow: auto;
  background: var(--jp-layout-color1);
  .anb.anb.anb {
    margin: 0;
    border: 0;
    border-radius: 0;
  }
  h2 {
    margin: 0 0 4px;
    padding: 12px 12px 6px;
    border-bottom: 1px solid var(--line);
    font-size: var(--jp-ui-font-size0);
    letter-spacing: 1px;
    text-transform: uppercase;
    overflow-wrap: anywhere;
  }
  h2 span {
    letter-spacing: 0;
    text-transform: none;
  }
  .anb-gate input.anb-grow {
    flex-basis: 100%;
  }
  .anb > section > p,
  .anb-entry + p {
    padding: 2px 12px;
  }
  .anb-entry.anb-entry {
    display: flex;
    gap: 8px;
    align-items: center;
    width: 100%;
    padding: 4px 12px;
    border: 0;
    border-radius: 0;
    text-align: left;
    white-space: normal;
  }
}
`,""]),r.d(e,{},{A:i})},T(a){a.exports=function(a){var e=[];return e.toString=function(){return this.map(function(e){var r="",t=void 0!==e[5];return e[4]&&(r+="@supports (".concat(e[4],") {")),e[2]&&(r+="@media ".concat(e[2]," {")),t&&(r+="@layer".concat(e[5].length>0?" ".concat(e[5]):""," {")),r+=a(e),t&&(r+="}"),e[2]&&(r+="}"),e[4]&&(r+="}"),r}).join("")},e.i=function(a,r,t,n,o){"string"==typeof a&&(a=[[null,a,void 0]]);var i={};if(t)for(var p=0;p<this.length;p++){var s=this[p][0];null!=s&&(i[s]=!0)}for(var d=0;d<a.length;d++){var l=[].concat(a[d]);t&&i[l[0]]||(void 0!==o&&(void 0===l[5]||(l[1]="@layer".concat(l[5].length>0?" ".concat(l[5]):""," {").concat(l[1],"}")),l[5]=o),r&&(l[2]&&(l[1]="@media ".concat(l[2]," {").concat(l[1],"}")),l[2]=r),n&&(l[4]?(l[1]="@supports (".concat(l[4],") {").concat(l[1],"}"),l[4]=n):l[4]="".concat(n)),e.push(l))}},e}},I(a){a.exports=function(a){return a[1]}},K(a,e,r){r.r(e);var t=r("l"),n=r.n(t),o=r("r"),i=r.n(o),p=r("Ja"),s=r.n(p),d=r("a"),l=r.n(d),c=r("V"),b=r.n(c),u=r("Gy"),x=r.n(u),f=r("U"),g={};g.styleTagTransform=x(),g.setAttributes=l(),g.insert=s().bind(null,"head"),g.domAPI=i(),g.insertStyleElement=b(),n()(f.A,g);let v=f.A&&f.A.locals?f.A.locals:void 0;r.d(e,{},{default:v})},l(a){var e=[];function r(a){for(var r=-1,t=0;t<e.length;t++)if(e[t].identifier===a){r=t;break}return r}function t(a,t){for(var n={},o=[],i=0;i<a.length;i++){var p=a[i],s=t.base?p[0]+t.base:p[0],d=n[s]||0,l="".concat(s," ").concat(d);n[s]=d+1;var c=r(l),b={css:p[1],media:p[2],sourceMap:p[3],supports:p[4],layer:p[5]};if(-1!==c)e[c].references++,e[c].updater(b);else{var u=function(a,e){var r=e.domAPI(e);return r.update(a),function(e){e?(e.css!==a.css||e.media!==a.media||e.sourceMap!==a.sourceMap||e.supports!==a.supports||e.layer!==a.layer)&&r.update(a=e):r.remove()}}(b,t);t.byIndex=i,e.splice(i,0,{identifier:l,updater:u,references:1})}o.push(l)}return o}a.exports=function(a,n){var o=t(a=a||[],n=n||{});return function(a){a=a||[];for(var i=0;i<o.length;i++){var p=r(o[i]);e[p].references--}for(var s=t(a,n),d=0;d<o.length;d++){var l=r(o[d]);0===e[l].references&&(e[l].updater(),e.splice(l,1))}o=s}}},Ja(a){var e={};a.exports=function(a,r){var t=function(a){if(void 0===e[a]){var r=document.querySelector(a);if(window.HTMLIFrameElement&&r instanceof window.HTMLIFrameElement)try{r=r.contentDocument.head}catch(a){r=null}e[a]=r}return e[a]}(a);if(!t)throw Error("Couldn't find a style target. This probably means that the value for the 'insert' parameter is invalid.");t.appendChild(r)}},V(a){a.exports=function(a){var e=document.createElement("style");return a.setAttributes(e,a.attributes),a.insert(e,a.options),e}},a(a,e,r){a.exports=function(a){var e=r.nc;e&&a.setAttribute("nonce",e)}},r(a){a.exports=function(a){if("u"<typeof document)return{update:function(){},remove:function(){}};var e=a.insertStyleElement(a);return{update:function(r){var t,n,o;t="",r.supports&&(t+="@supports (".concat(r.supports,") {")),r.media&&(t+="@media ".concat(r.media," {")),(n=void 0!==r.layer)&&(t+="@layer".concat(r.layer.length>0?" ".concat(r.layer):""," {")),t+=r.css,n&&(t+="}"),r.media&&(t+="}"),r.supports&&(t+="}"),(o=r.sourceMap)&&"u">typeof btoa&&(t+="\n/*# sourceMappingURL=data:application/json;base64,".concat(btoa(unescape(encodeURIComponent(JSON.stringify(o))))," */")),a.styleTagTransform(t,e,a.options)},remove:function(){var a;null===(a=e).parentNode||a.parentNode.removeChild(a)}}}},Gy(a){a.exports=function(a,e){if(e.styleSheet)e.styleSheet.cssText=a;else{for(;e.firstChild;)e.removeChild(e.firstChild);e.appendChild(document.createTextNode(a))}}}}]);