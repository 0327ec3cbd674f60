CREATE TABLE "stepgraph"."workflows" (
	"id" uuid PRIMARY KEY NOT NULL,
	"created_at" timestamp (3) with time zone NOT NULL,
	"updated_at" timestamp (3) with time zone NOT NULL,
	"latest_version" integer NOT NULL,
	"published_version" integer,
	"tenant" text NOT NULL,
	"name" text NOT NULL
);
--> statement-breakpoint
CREATE INDEX "workflows_by_tenant" ON "stepgraph"."workflows" USING btree ("tenant","id");