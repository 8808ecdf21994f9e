/** Turns a cell's editor into one for YAML while the cell starts with `%%workflow`. */
import { indentUnit } from "@codemirror/language";
import { Compartment, type Extension, Prec, type Text } from "@codemirror/state";
import {
  Decoration,
  type EditorView,
  MatchDecorator,
  ViewPlugin,
  type ViewUpdate,
} from "@codemirror/view";
import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import {
  EditorExtensionRegistry,
  IEditorExtensionRegistry,
  IEditorLanguageRegistry,
} from "@jupyterlab/codemirror";
import { INotebookTracker } from "@jupyterlab/notebook";
import { Api } from "./api";
import { Problems } from "./problems";

const MAGIC = /^[ \t]*%%workflow(\s.*)?$/;
const EXPRESSION = /(?<!\$)\$\{(?:[^{}]|\{[^{}]*\})*\}/g;

export const cellsPlugin: JupyterFrontEndPlugin<void> = {
  id: "agentic-nb:cells",
  description: "Highlights and checks %%workflow cells.",
  autoStart: true,
  requires: [IEditorExtensionRegistry, IEditorLanguageRegistry, INotebookTracker],
  activate(
    app,
    extensions: IEditorExtensionRegistry,
    languages: IEditorLanguageRegistry,
    notebooks: INotebookTracker,
  ) {
    const problems = new Problems(new Api(app.serviceManager.serverSettings), notebooks);
    extensions.addExtension({
      name: "agentic-nb:cells",
      factory: ({ model }) =>
        EditorExtensionRegistry.createImmutableExtension(
          whileWorkflow(async () => {
            const yaml = await languages.getLanguage("text/x-yaml");
            const look = [MAGIC_LINES, EXPRESSIONS, yaml?.support ?? [], indentUnit.of("  ")];
            return [Prec.highest(look), problems.underlinedIn(model)];
          }),
        ),
    });
  },
};

function isWorkflow(text: Text): boolean {
  for (const line of text.iterLines()) if (!/^\s*(#|$)/.test(line)) return MAGIC.test(line);
  return false;
}

function whileWorkflow(load: () => Promise<Extension>): Extension {
  const slot = new Compartment();
  const switcher = ViewPlugin.define((view: EditorView) => {
    let isOn = false;
    async function adjust(): Promise<void> {
      if (isOn === isWorkflow(view.state.doc)) return;
      isOn = !isOn;
      const loaded = await load();
      view.dispatch({ effects: slot.reconfigure(isOn ? loaded : []) });
    }
    adjust();
    return { update: ({ docChanged }) => docChanged && adjust() };
  });
  return [slot.of([]), switcher];
}

function marking(regexp: RegExp, className: string): Extension {
  const matcher = new MatchDecorator({ regexp, decoration: Decoration.mark({ class: className }) });
  return ViewPlugin.define(
    (view) => ({
      marks: matcher.createDeco(view),
      update(update: ViewUpdate) {
        this.marks = matcher.updateDeco(update, this.marks);
      },
    }),
    { decorations: ({ marks }) => marks },
  );
}

const MAGIC_LINES = marking(new RegExp(MAGIC, "g"), "anb-magic");
const EXPRESSIONS = marking(EXPRESSION, "anb-expression");
