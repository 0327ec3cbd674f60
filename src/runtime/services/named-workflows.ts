import { isTemplate } from "../../expression/template.js";
import { type Diagnostic, Diagnostics, quote } from "../../graph/diagnostic.js";
import type { Plan } from "../../graph/plan.js";
import type { WorkflowStore } from "../../store/workflows.js";

const ADVICE = "Give a workflow's id, or the name of a loaded file.";

/** Warns of each workflow that a document names, and that doesn't exist. It may yet be made, so this refuses nothing. */
export async function checkNamedWorkflows(store: WorkflowStore, tenant: string, plan: Plan): Promise<Diagnostic[]> {
  const { onFailure } = plan.document.settings;
  const calls = plan.nodes.flatMap(({ id, written: { type, config } }) => {
    const name = config.workflowId;
    return type === "subworkflow" && typeof name === "string" && !isTemplate(name) ? [{ id, name }] : [];
  });
  const names = [...calls.map(({ name }) => name), ...(onFailure === undefined ? [] : [onFailure])];
  if (names.length === 0) return [];

  const known = await store.findNames(tenant, names);
  const diagnostics = new Diagnostics();
  if (onFailure !== undefined && !known.has(onFailure)) {
    const message = `settings.onFailure: there is no workflow ${quote(onFailure)}. ${ADVICE}`;
    diagnostics.warning("document.invalid", { field: "settings.onFailure" }, message);
  }
  for (const { id, name } of calls.filter((call) => !known.has(call.name))) {
    const message = `Node ${quote(id)} (subworkflow): there is no workflow ${quote(name)}. ${ADVICE}`;
    diagnostics.warning("node.config", { nodeIds: [id], field: "config.workflowId" }, message);
  }
  return diagnostics.all;
}
