CREATE TABLE "stepgraph"."api_keys" (
	"id" uuid PRIMARY KEY NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"expires_at" timestamp (3) with time zone,
	"revoked_at" timestamp (3) with time zone,
	"tenant" text NOT NULL,
	"name" text NOT NULL,
	"scopes" text NOT NULL,
	"hash" text NOT NULL
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."audit_entries" (
	"id" uuid NOT NULL,
	"at" timestamp (3) with time zone NOT NULL,
	"tenant" text NOT NULL,
	"action" text NOT NULL,
	"outcome" text NOT NULL,
	"actor" text NOT NULL,
	"key_name" text,
	"target" text,
	"detail" text,
	"error_code" text,
	CONSTRAINT "audit_entries_pkey" PRIMARY KEY("tenant","id")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."commands" (
	"id" uuid PRIMARY KEY NOT NULL,
	"execution_id" uuid NOT NULL,
	"owner" uuid NOT NULL,
	"sent_at" timestamp (3) with time zone NOT NULL,
	"epoch" integer NOT NULL,
	"tenant" text NOT NULL,
	"body" text NOT NULL,
	"outcome" text
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."instances" (
	"id" uuid PRIMARY KEY NOT NULL,
	"expires_at" timestamp (3) with time zone NOT NULL,
	"is_worker" boolean NOT NULL,
	"key_check" text NOT NULL
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."conversations" (
	"workflow_id" uuid NOT NULL,
	"current" uuid,
	"updated_at" timestamp (3) with time zone NOT NULL,
	"turn" integer NOT NULL,
	"tenant" text NOT NULL,
	"id" text NOT NULL,
	"mode" text NOT NULL,
	"variables" text NOT NULL,
	CONSTRAINT "conversations_pkey" PRIMARY KEY("workflow_id","mode","id")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."debug_sessions" (
	"id" uuid NOT NULL,
	"execution_id" uuid NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"tenant" text NOT NULL,
	"breakpoints" text NOT NULL,
	CONSTRAINT "debug_sessions_pkey" PRIMARY KEY("tenant","id")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."deleted_executions" (
	"id" uuid PRIMARY KEY NOT NULL
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."execution_labels" (
	"execution_id" uuid NOT NULL,
	"digest" text NOT NULL,
	CONSTRAINT "execution_labels_pkey" PRIMARY KEY("execution_id","digest")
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
	"conversation_id" text,
	"labels" text,
	"ancestors" uuid[],
	"parent_run" integer,
	"basis_id" uuid,
	"basis_kind" text,
	"failed_node" text,
	"gate" text,
	"queued_at" timestamp with time zone,
	"slot" integer,
	"crashes" integer,
	"crashed_seq" integer,
	"is_suspect" boolean,
	CONSTRAINT "executions_pkey" PRIMARY KEY("tenant","id")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."files" (
	"stored_at" timestamp (3) with time zone NOT NULL,
	"tenant" text NOT NULL,
	"digest" text NOT NULL,
	"bytes" "bytea" NOT NULL,
	CONSTRAINT "files_pkey" PRIMARY KEY("tenant","digest")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."checkpoints" (
	"execution_id" uuid PRIMARY KEY NOT NULL,
	"position" integer NOT NULL,
	"format" integer NOT NULL,
	"tenant" text NOT NULL,
	"snapshot" text NOT NULL
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."journal" (
	"execution_id" uuid NOT NULL,
	"last_seq" integer NOT NULL,
	"position" integer NOT NULL,
	"tenant" text NOT NULL,
	"tags" text[],
	"records" text NOT NULL,
	"rounds" "int4multirange",
	"span" jsonb,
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
CREATE TABLE "stepgraph"."knowledge_bases" (
	"id" uuid PRIMARY KEY NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"updated_at" timestamp (3) with time zone NOT NULL,
	"filling_until" timestamp (3) with time zone,
	"passage_size" integer NOT NULL,
	"passage_overlap" integer NOT NULL,
	"generation" integer DEFAULT 0 NOT NULL,
	"space" integer DEFAULT 0 NOT NULL,
	"next_passage" integer DEFAULT 0 NOT NULL,
	"removed" integer DEFAULT 0 NOT NULL,
	"tenant" text NOT NULL,
	"name" text NOT NULL,
	"description" text NOT NULL,
	"embedding" text
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."knowledge_documents" (
	"id" uuid PRIMARY KEY NOT NULL,
	"base_id" uuid NOT NULL,
	"lease" uuid,
	"due_at" timestamp (3) with time zone,
	"created_at" timestamp (3) with time zone NOT NULL,
	"updated_at" timestamp (3) with time zone NOT NULL,
	"attempts" integer DEFAULT 0 NOT NULL,
	"done" integer DEFAULT 0 NOT NULL,
	"total" integer,
	"draft_from" integer DEFAULT 0 NOT NULL,
	"draft_to" integer DEFAULT 0 NOT NULL,
	"served_from" integer DEFAULT 0 NOT NULL,
	"served_to" integer DEFAULT 0 NOT NULL,
	"is_loaded" boolean NOT NULL,
	"status" text NOT NULL,
	"tenant" text NOT NULL,
	"key" text NOT NULL,
	"name" text NOT NULL,
	"digest" text NOT NULL,
	"metadata" text NOT NULL,
	"facets" text[] NOT NULL,
	"served_name" text,
	"served_digest" text,
	"served_metadata" text,
	"served_facets" text[],
	"error" text,
	"file" text,
	"content" text,
	"outline" text
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."knowledge_pages" (
	"segment_id" uuid NOT NULL,
	"last_term" bigint NOT NULL,
	"bytes" "bytea" NOT NULL,
	CONSTRAINT "knowledge_pages_pkey" PRIMARY KEY("segment_id","last_term")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."knowledge_passages" (
	"base_id" uuid NOT NULL,
	"document_id" uuid NOT NULL,
	"number" integer NOT NULL,
	"start" integer NOT NULL,
	"heading" text NOT NULL,
	"text" text NOT NULL,
	"weights" "bytea" NOT NULL,
	"sketch" "bytea" NOT NULL,
	CONSTRAINT "knowledge_passages_pkey" PRIMARY KEY("base_id","number")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."knowledge_segments" (
	"id" uuid PRIMARY KEY NOT NULL,
	"base_id" uuid NOT NULL,
	"space" integer NOT NULL,
	"size" integer NOT NULL,
	"is_stale" boolean DEFAULT false NOT NULL,
	"members" integer[] NOT NULL,
	"sketches" "bytea" NOT NULL
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."knowledge_sweeps" (
	"base_id" uuid NOT NULL,
	"first" integer NOT NULL,
	"beyond" integer NOT NULL,
	CONSTRAINT "knowledge_sweeps_pkey" PRIMARY KEY("base_id","first","beyond")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."knowledge_vectors" (
	"base_id" uuid NOT NULL,
	"number" integer NOT NULL,
	"space" integer NOT NULL,
	"vector" smallint[] NOT NULL,
	CONSTRAINT "knowledge_vectors_pkey" PRIMARY KEY("base_id","number")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."model_providers" (
	"updated_at" timestamp (3) with time zone NOT NULL,
	"tenant" text NOT NULL,
	"name" text NOT NULL,
	"config" text NOT NULL,
	CONSTRAINT "model_providers_pkey" PRIMARY KEY("tenant","name")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."pins" (
	"workflow_id" uuid NOT NULL,
	"pinned_at" timestamp (3) with time zone NOT NULL,
	"tenant" text NOT NULL,
	"node" text NOT NULL,
	"pin" text NOT NULL,
	CONSTRAINT "pins_pkey" PRIMARY KEY("workflow_id","node")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."rate_limits" (
	"turns" bigint NOT NULL,
	"tenant" text NOT NULL,
	"name" text NOT NULL,
	CONSTRAINT "rate_limits_pkey" PRIMARY KEY("tenant","name")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."rate_slots" (
	"taken_at" double precision NOT NULL,
	"slot" integer NOT NULL,
	"tenant" text NOT NULL,
	"name" text NOT NULL,
	CONSTRAINT "rate_slots_pkey" PRIMARY KEY("tenant","name","slot")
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
CREATE TABLE "stepgraph"."telegram_marks" (
	"expires_at" timestamp (3) with time zone,
	"tenant" text NOT NULL,
	"name" text NOT NULL,
	"note" text NOT NULL,
	CONSTRAINT "telegram_marks_pkey" PRIMARY KEY("tenant","name")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."schedules" (
	"workflow_id" uuid NOT NULL,
	"last_execution_id" uuid,
	"next_at" timestamp (3) with time zone,
	"slot" integer NOT NULL,
	"tenant" text NOT NULL,
	"cron" text NOT NULL,
	"timezone" text NOT NULL,
	CONSTRAINT "schedules_pkey" PRIMARY KEY("workflow_id","slot")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."webhook_tests" (
	"id" uuid NOT NULL,
	"workflow_id" uuid NOT NULL,
	"execution_id" uuid,
	"debug_session_id" uuid,
	"expires_at" timestamp (3) with time zone NOT NULL,
	"tenant" text NOT NULL,
	"token" text NOT NULL,
	"mode" text NOT NULL,
	"status" text NOT NULL,
	"refusal" text,
	CONSTRAINT "webhook_tests_pkey" PRIMARY KEY("tenant","id")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."events" (
	"sent_at" timestamp (3) with time zone NOT NULL,
	"delivered" boolean NOT NULL,
	"tenant" text NOT NULL,
	"key" text NOT NULL,
	"payload" text NOT NULL,
	CONSTRAINT "events_pkey" PRIMARY KEY("tenant","key")
);
--> statement-breakpoint
CREATE TABLE "stepgraph"."waits" (
	"execution_id" uuid NOT NULL,
	"workflow_id" uuid NOT NULL,
	"since" timestamp (3) with time zone NOT NULL,
	"expires_at" timestamp (3) with time zone,
	"run" integer NOT NULL,
	"tenant" text NOT NULL,
	"kind" text NOT NULL,
	"lineage" uuid[] NOT NULL,
	"event_key" text,
	"question" text,
	"labels" text[],
	CONSTRAINT "waits_pkey" PRIMARY KEY("execution_id","run")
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
	"archived_at" timestamp (3) with time zone,
	"revision" integer NOT NULL,
	"latest_version" integer NOT NULL,
	"published_version" integer,
	"shelved_version" integer,
	"closed_since" integer,
	"is_deleted" boolean DEFAULT false NOT NULL,
	"listens" boolean DEFAULT false NOT NULL,
	"tenant" text NOT NULL,
	"name" text NOT NULL,
	"closed_to" text,
	"key" text,
	"loaded_digest" text,
	"webhook_token" text NOT NULL,
	CONSTRAINT "workflows_pkey" PRIMARY KEY("tenant","id")
);
--> statement-breakpoint
ALTER TABLE "stepgraph"."knowledge_documents" ADD CONSTRAINT "knowledge_documents_base" FOREIGN KEY ("base_id") REFERENCES "stepgraph"."knowledge_bases"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "stepgraph"."knowledge_pages" ADD CONSTRAINT "knowledge_pages_segment" FOREIGN KEY ("segment_id") REFERENCES "stepgraph"."knowledge_segments"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "stepgraph"."knowledge_segments" ADD CONSTRAINT "knowledge_segments_base" FOREIGN KEY ("base_id") REFERENCES "stepgraph"."knowledge_bases"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "stepgraph"."pins" ADD CONSTRAINT "pins_workflow" FOREIGN KEY ("tenant","workflow_id") REFERENCES "stepgraph"."workflows"("tenant","id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "stepgraph"."schedules" ADD CONSTRAINT "schedules_workflow" FOREIGN KEY ("tenant","workflow_id") REFERENCES "stepgraph"."workflows"("tenant","id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "stepgraph"."webhook_tests" ADD CONSTRAINT "webhook_tests_workflow" FOREIGN KEY ("tenant","workflow_id") REFERENCES "stepgraph"."workflows"("tenant","id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "stepgraph"."versions" ADD CONSTRAINT "versions_workflow" FOREIGN KEY ("tenant","workflow_id") REFERENCES "stepgraph"."workflows"("tenant","id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE UNIQUE INDEX "api_keys_by_hash" ON "stepgraph"."api_keys" USING btree ("hash");--> statement-breakpoint
CREATE INDEX "api_keys_by_tenant" ON "stepgraph"."api_keys" USING btree ("tenant","id");--> statement-breakpoint
CREATE INDEX "audit_entries_by_action" ON "stepgraph"."audit_entries" USING btree ("tenant","action","id");--> statement-breakpoint
CREATE INDEX "audit_entries_by_outcome" ON "stepgraph"."audit_entries" USING btree ("tenant","outcome","id");--> statement-breakpoint
CREATE INDEX "audit_entries_by_actor" ON "stepgraph"."audit_entries" USING btree ("tenant","actor","id");--> statement-breakpoint
CREATE INDEX "audit_entries_by_target" ON "stepgraph"."audit_entries" USING btree ("tenant","target","id");--> statement-breakpoint
CREATE INDEX "commands_by_owner" ON "stepgraph"."commands" USING btree ("owner");--> statement-breakpoint
CREATE INDEX "executions_by_label" ON "stepgraph"."execution_labels" USING btree ("digest","execution_id");--> statement-breakpoint
CREATE INDEX "executions_by_workflow" ON "stepgraph"."executions" USING btree ("workflow_id","id");--> statement-breakpoint
CREATE INDEX "executions_by_status" ON "stepgraph"."executions" USING btree ("tenant","status","id") WHERE status <> 'SUCCEEDED';--> statement-breakpoint
CREATE INDEX "executions_by_mode" ON "stepgraph"."executions" USING btree ("tenant","mode","id") WHERE mode <> 'PRODUCTION';--> statement-breakpoint
CREATE INDEX "executions_by_owner" ON "stepgraph"."executions" USING btree ("owner") WHERE owner is not null;--> statement-breakpoint
CREATE INDEX "executions_by_wake_time" ON "stepgraph"."executions" USING btree ("wake_at") WHERE wake_at is not null and gate is null and finished_at is null;--> statement-breakpoint
CREATE INDEX "executions_in_lanes" ON "stepgraph"."executions" USING btree ("tenant","workflow_id","wake_at") WHERE wake_at is not null and gate is null and finished_at is null;--> statement-breakpoint
CREATE INDEX "executions_by_follow_up" ON "stepgraph"."executions" USING btree ("wake_at") WHERE wake_at is not null and (gate is not null or finished_at is not null);--> statement-breakpoint
CREATE INDEX "executions_on_trial" ON "stepgraph"."executions" USING btree ("crashes","id") WHERE is_suspect;--> statement-breakpoint
CREATE INDEX "executions_by_conversation" ON "stepgraph"."executions" USING btree ("workflow_id","conversation_id","id") WHERE conversation_id is not null;--> statement-breakpoint
CREATE INDEX "executions_before_turn" ON "stepgraph"."executions" USING btree ("workflow_id","conversation_id","queued_at","id") WHERE gate = 'TURN' and status = 'QUEUED';--> statement-breakpoint
CREATE INDEX "executions_before_limit" ON "stepgraph"."executions" USING btree ("workflow_id","queued_at","id") WHERE gate = 'LIMIT' and status = 'QUEUED';--> statement-breakpoint
CREATE UNIQUE INDEX "executions_by_slot" ON "stepgraph"."executions" USING btree ("workflow_id","slot") WHERE slot is not null and finished_at is null;--> statement-breakpoint
CREATE INDEX "executions_by_parent" ON "stepgraph"."executions" USING btree ((ancestors[cardinality(ancestors)]),"id") WHERE ancestors is not null;--> statement-breakpoint
CREATE INDEX "executions_by_basis" ON "stepgraph"."executions" USING btree ("basis_id","id") WHERE basis_id is not null;--> statement-breakpoint
CREATE INDEX "executions_by_failed_node" ON "stepgraph"."executions" USING btree ("failed_node","id") WHERE failed_node is not null;--> statement-breakpoint
CREATE UNIQUE INDEX "executions_by_idempotency_key" ON "stepgraph"."executions" USING btree ("workflow_id","idempotency_key") WHERE idempotency_key is not null;--> statement-breakpoint
CREATE INDEX "journal_spans" ON "stepgraph"."journal" USING btree ("execution_id",((span->>'level')::int),"last_seq") WHERE span is not null;--> statement-breakpoint
CREATE UNIQUE INDEX "knowledge_bases_by_name" ON "stepgraph"."knowledge_bases" USING btree ("tenant","name");--> statement-breakpoint
CREATE UNIQUE INDEX "knowledge_documents_by_key" ON "stepgraph"."knowledge_documents" USING btree ("base_id","key");--> statement-breakpoint
CREATE INDEX "knowledge_documents_due" ON "stepgraph"."knowledge_documents" USING btree ("tenant","due_at") WHERE due_at is not null;--> statement-breakpoint
CREATE INDEX "knowledge_documents_by_facet" ON "stepgraph"."knowledge_documents" USING gin ("served_facets") WITH (fastupdate=off);--> statement-breakpoint
CREATE INDEX "knowledge_segments_by_base" ON "stepgraph"."knowledge_segments" USING btree ("base_id");--> statement-breakpoint
CREATE INDEX "telegram_marks_by_expiry" ON "stepgraph"."telegram_marks" USING btree ("expires_at") WHERE expires_at is not null;--> statement-breakpoint
CREATE INDEX "schedules_by_time" ON "stepgraph"."schedules" USING btree ("next_at");--> statement-breakpoint
CREATE UNIQUE INDEX "webhook_tests_by_token" ON "stepgraph"."webhook_tests" USING btree ("token");--> statement-breakpoint
CREATE INDEX "webhook_tests_by_expiry" ON "stepgraph"."webhook_tests" USING btree ("expires_at");--> statement-breakpoint
CREATE INDEX "events_undelivered" ON "stepgraph"."events" USING btree ("sent_at") WHERE not delivered;--> statement-breakpoint
CREATE INDEX "waits_for_events" ON "stepgraph"."waits" USING btree ("tenant","event_key") WHERE kind = 'event';--> statement-breakpoint
CREATE INDEX "questions_by_age" ON "stepgraph"."waits" USING btree ("tenant","since","execution_id","run") WHERE kind = 'question';--> statement-breakpoint
CREATE INDEX "questions_by_label" ON "stepgraph"."waits" USING gin ("labels") WITH (fastupdate=off) WHERE labels is not null;--> statement-breakpoint
CREATE INDEX "questions_by_root" ON "stepgraph"."waits" USING btree ((lineage[1])) WHERE kind = 'question';--> statement-breakpoint
CREATE UNIQUE INDEX "workflows_by_key" ON "stepgraph"."workflows" USING btree ("tenant","key") WHERE key is not null;--> statement-breakpoint
CREATE INDEX "workflows_listening" ON "stepgraph"."workflows" USING btree ("id") WHERE listens;--> statement-breakpoint
CREATE INDEX "workflows_deleted" ON "stepgraph"."workflows" USING btree ("id") WHERE is_deleted;--> statement-breakpoint
CREATE UNIQUE INDEX "workflows_by_webhook_token" ON "stepgraph"."workflows" USING btree ("webhook_token");