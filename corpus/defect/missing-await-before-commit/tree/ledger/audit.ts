import { Tx } from "./db";

export async function writeAudit(tx: Tx, entry: object): Promise<void> {
  const id = await tx.nextId("audit");
  await tx.insert("audit", { id, ...entry });
}
