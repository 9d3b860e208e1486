import { memo } from "react";
import { Icon } from "./icon";
import { Table } from "./table";

type Props = { label: string };

// A small label.
export const Badge = memo(({ label }: Props) => {
  return <Icon title={label} />;
});

export default function Page() {
  return <Table />;
}
