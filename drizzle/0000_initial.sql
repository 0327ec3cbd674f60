CREATE TABLE "stepgraph"."debug_sessions" (
	"id" uuid NOT NULL,
	"execution_id" uuid NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"tenant" text NOT NULL,
	CONSTRAINT "debug_sessions_pkey" PRIMARY KEY("tenant","id")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."executions" (
	"id" uuid NOT NULL,
	"workflow_id" uuid NOT NULL,
	"owner" uuid,
	"started_at" timestamp (3) with time zone NOT NULL,
	"finished_at" timestamp (3) with time zone,
	"wake_at" timestamp (3) with time zone,
	"version" integer NOT NULL,
	"epoch" integer NOT NULL,
	"position" integer NOT NULL,
	"last_seq" integer NOT NULL,
	"tenant" text NOT NULL,
	"mode" text NOT NULL,
	"status" text NOT NULL,
	"idempotency_key" text,
	CONSTRAINT "executions_pkey" PRIMARY KEY("tenant","id")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."journal" (
	"execution_id" uuid NOT NULL,
	"last_seq" integer NOT NULL,
	"position" integer NOT NULL,
	"tenant" text NOT NULL,
	"tags" text[],
	"records" text NOT NULL,
	CONSTRAINT "journal_pkey" PRIMARY KEY("execution_id","last_seq","position")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."journal_values" (
	"execution_id" uuid NOT NULL,
	"digest" text NOT NULL,
	"tenant" text NOT NULL,
	"value" text NOT NULL,
	CONSTRAINT "journal_values_pkey" PRIMARY KEY("execution_id","digest")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."secrets" (
	"updated_at" timestamp (3) with time zone NOT NULL,
	"tenant" text NOT NULL,
	"name" text NOT NULL,
	"sealed" text NOT NULL,
	CONSTRAINT "secrets_pkey" PRIMARY KEY("tenant","name")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."versions" (
	"workflow_id" uuid NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"number" integer NOT NULL,
	"tenant" text NOT NULL,
	"document" text NOT NULL,
	CONSTRAINT "versions_pkey" PRIMARY KEY("workflow_id","number")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."workflows" (
	"id" uuid NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"updated_at" timestamp (3) with time zone NOT NULL,
	"revision" integer NOT NULL,
	"latest_version" integer NOT NULL,
	"published_version" integer,
	"tenant" text NOT NULL,
	"name" text NOT NULL,
	"key" text,
	"loaded_digest" text,
	CONSTRAINT "workflows_pkey" PRIMARY KEY("tenant","id")
);
--> statement-breakpoint
ALTER TABLE "stepgraph"."versions" ADD CONSTRAINT "versions_workflow" FOREIGN KEY ("tenant","workflow_id") REFERENCES "stepgraph"."workflows"("tenant","id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "executions_by_workflow" ON "stepgraph"."executions" USING btree ("workflow_id","id");--> statement-breakpoint
CREATE INDEX "executions_by_status" ON "stepgraph"."executions" USING btree ("tenant","status","id") WHERE status <> 'SUCCEEDED';--> statement-breakpoint
CREATE INDEX "executions_by_owner" ON "stepgraph"."executions" USING btree ("owner") WHERE owner is not null;--> statement-breakpoint
CREATE INDEX "executions_by_wake_time" ON "stepgraph"."executions" USING btree ("wake_at") WHERE wake_at is not null;--> statement-breakpoint
CREATE UNIQUE INDEX "executions_by_idempotency_key" ON "stepgraph"."executions" USING btree ("workflow_id","idempotency_key") WHERE idempotency_key is not null;--> statement-breakpoint
CREATE UNIQUE INDEX "workflows_by_key" ON "stepgraph"."workflows" USING btree ("tenant","key") WHERE key is not null;