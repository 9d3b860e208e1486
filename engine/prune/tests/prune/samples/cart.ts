import { readFile } from "node:fs/promises";
import * as log from "./log";
import { Injectable, round as roundCents } from "./support";

type Currency = "EUR" | "USD";

/** An amount in one currency. */
export interface Money {
  cents: number;
  currency: Currency;
}

interface Coupon {
  code: string;
}

class Line {
  quantity = 1;
  price(): Money {
    return { cents: 100 * this.quantity, currency: "EUR" };
  }
  describe(): string {
    return "a line";
  }
}

@Injectable()
export class Cart {
  private lines: Line[] = [];
  private coupon?: Coupon;

  /** The sum of all lines. */
  @log.timed
  total(): number {
    const sum = this.lines.reduce((all, line) => all + line.price().cents, 0);
    return roundCents(sum);
  }

  clear = () => {
    this.coupon = undefined;
  };
}

export const load = async (
  path: string,
): Promise<string> => {
  const trim = (text: string) => text.trim();
  return trim(await readFile(path, "utf8"));
};
