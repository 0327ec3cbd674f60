// Which calls the audit trail lists, for GraphQL and the library alike. `Questions` lists answers itself.

import type { AuditAction } from "../../store/audit-terms.js";
import type { Execution } from "../../store/executions.js";
import type { Ref } from "../../store/ids.js";
import type { Actor } from "../access/actor.js";
import type { NewApiKey } from "../access/api-keys.js";
import type { Runtime } from "../runtime.js";
import type { Saved, Workflow, Workflows } from "../services/workflows.js";
import type { Deed, Ending } from "./audit-trail.js";

type Recorder = <Result>(
  deed: Deed,
  act: () => Promise<Result>,
  endingOf?: (result: Result) => Ending,
) => Promise<Result>;

/** The service with some methods replaced. The others still run on the service itself, which holds the state. */
function overriding<Service extends object>(service: Service, methods: Partial<Service>): Service {
  return new Proxy(service, {
    get(_, name): unknown {
      const member: unknown = methods[name as keyof Service] ?? service[name as keyof Service];
      return typeof member === "function" ? member.bind(service) : member;
    },
  });
}

function on({ tenant, id }: Ref, action: AuditAction, detail?: string): Deed {
  return { tenant, action, target: id, detail };
}

function published({ id, publishedVersion }: Workflow): Ending {
  return { target: id, detail: publishedVersion?.toString() };
}

function savedAndPublished({ workflow }: Saved): Ending {
  return workflow ? published(workflow) : { outcome: "REFUSED", errorCode: "BAD_USER_INPUT" };
}

function changedIf(isChanged: boolean): Ending {
  return { outcome: isChanged ? "DONE" : "UNCHANGED" };
}

function stopped({ status }: Execution): Ending {
  return changedIf(status === "STOPPED");
}

function auditedWorkflows(workflows: Workflows, record: Recorder): Workflows {
  const action = "PUBLISH_WORKFLOW";
  return overriding(workflows, {
    create(tenant, document, options): Promise<Saved> {
      const create = (): Promise<Saved> => workflows.create(tenant, document, options);
      return options?.publish ? record({ tenant, action, target: options.key }, create, savedAndPublished) : create();
    },
    update(ref, document, options): Promise<Saved> {
      const update = (): Promise<Saved> => workflows.update(ref, document, options);
      return options?.publish ? record(on(ref, action), update, savedAndPublished) : update();
    },
    async load(tenant, key, document): Promise<Saved> {
      const workflow = await workflows.findLoaded(tenant, key, document);
      if (workflow) return { workflow, diagnostics: [] };
      const target = await workflows.idOf(tenant, key);
      return record({ tenant, action, target }, () => workflows.load(tenant, key, document), savedAndPublished);
    },
    publish: (ref, number) =>
      record(on(ref, action, number?.toString()), () => workflows.publish(ref, number), published),
    unpublish: (ref) => record(on(ref, "UNPUBLISH_WORKFLOW"), () => workflows.unpublish(ref)),
    archive: (ref) => record(on(ref, "ARCHIVE_WORKFLOW"), () => workflows.archive(ref)),
    unarchive: (ref) => record(on(ref, "UNARCHIVE_WORKFLOW"), () => workflows.unarchive(ref), published),
    setKey: (ref, key) => record(on(ref, "SET_WORKFLOW_KEY", key ?? undefined), () => workflows.setKey(ref, key)),
  });
}

/** The runtime as one actor uses it: what that one does through it goes into the audit trail. */
export function actingAs(runtime: Runtime, actor: Actor): Runtime {
  const { audit, workflows, executions, debugSessions, deletions, pins, secrets, keys } = runtime;
  const record: Recorder = (deed, act, endingOf) => audit.record(actor, deed, act, endingOf);
  return {
    ...runtime,
    workflows: auditedWorkflows(workflows, record),
    executions: overriding(executions, {
      stop: (ref) => record(on(ref, "STOP_EXECUTION"), () => executions.stop(ref), stopped),
    }),
    debugSessions: overriding(debugSessions, {
      stop: (ref) =>
        record(
          on(ref, "STOP_DEBUG_SESSION"),
          () => debugSessions.stop(ref),
          ({ execution }) => stopped(execution),
        ),
    }),
    deletions: overriding(deletions, {
      deleteWorkflow: (ref) => record(on(ref, "DELETE_WORKFLOW"), () => deletions.deleteWorkflow(ref)),
      deleteExecution: (ref) => record(on(ref, "DELETE_EXECUTION"), () => deletions.deleteExecution(ref)),
    }),
    pins: overriding(pins, {
      pin: (ref, request) => record(on(ref, "PIN_NODE", request.nodeId), () => pins.pin(ref, request)),
      unpin: (ref, nodeId) => record(on(ref, "UNPIN_NODE", nodeId), () => pins.unpin(ref, nodeId)),
    }),
    secrets: overriding(secrets, {
      set: (tenant, name, value) =>
        record({ tenant, action: "SET_SECRET", target: name }, () => secrets.set(tenant, name, value)),
      delete: (tenant, name) =>
        record({ tenant, action: "DELETE_SECRET", target: name }, () => secrets.delete(tenant, name), changedIf),
    }),
    keys: overriding(keys, {
      create(maker, request): Promise<NewApiKey> {
        const { tenant } = maker;
        const detail = `${request.tenant ?? tenant}/${request.name ?? ""}`;
        return record(
          { tenant, action: "CREATE_API_KEY", detail },
          () => keys.create(maker, request),
          ({ id }) => ({ target: id }),
        );
      },
      revoke: (caller, id) =>
        record(on({ tenant: caller.tenant, id }, "REVOKE_API_KEY"), () => keys.revoke(caller, id), changedIf),
    }),
  };
}
