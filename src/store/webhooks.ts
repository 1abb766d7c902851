import { randomBytes } from "node:crypto";
import * as z from "zod";
import type { Db } from "./database.ts";
import { findValue, valueRow } from "./rows.ts";

const webhook = z.object({ webhook: z.string(), webhook_secret: z.string() });
export type Webhook = z.infer<typeof webhook>;

const event = z.object({ event_id: z.string(), body: z.looseObject({}) });
export type WebhookEvent = z.infer<typeof event>;

const withEvent = webhook.extend({ event: event.nullable() });

/** A webhook has the name of its bell. */
export function getWebhook(db: Db, name: string): Promise<Webhook | undefined> {
  return findValue(db, webhook, "select get_webhook($1) as value", [name]);
}

/** A null `url` removes it. Its secret lasts as long as its URL. */
export function setWebhook(
  db: Db,
  name: string,
  tenantId: string | null,
  url: string | null,
): Promise<Webhook | undefined> {
  const secret = `whsec_${randomBytes(32).toString("base64")}`;
  return findValue(db, webhook, "select set_webhook($1, $2, $3, $4) as value", [name, tenantId, url, secret]);
}

/** Also settles the `last` one. Undefined if there is no such webhook. */
export function nextEvent(
  db: Db,
  name: string,
  last?: { id: string; delivered: boolean },
): Promise<z.infer<typeof withEvent> | undefined> {
  return findValue(db, withEvent, "select next_event($1, $2, $3) as value", [name, last?.id, last?.delivered]);
}

/** Also drops the events that have waited too long. */
export function listWaitingWebhooks(db: Db): Promise<string[]> {
  return db.query(valueRow(z.string()), "select list_waiting_webhooks() as value");
}
