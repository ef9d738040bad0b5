import { Db } from "./db";
import { writeAudit } from "./audit";

export async function transfer(db: Db, from: string, to: string, cents: number): Promise<void> {
  const tx = await db.begin();
  try {
    await tx.debit(from, cents);
    await tx.credit(to, cents);
    writeAudit(tx, { from, to, cents });
    await tx.commit();
  } catch (error) {
    await tx.rollback();
    throw error;
  }
}
