export const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"] as const;

export interface MaintenanceWindow {
  days?: (typeof DAYS)[number][];
  start: string;
  end: string;
  timeZone: string;
}

const clockIn = (timeZone: string): Intl.DateTimeFormat =>
  new Intl.DateTimeFormat("en-US", {
    timeZone,
    weekday: "short",
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  });

export function isTimeZone(name: string): boolean {
  try {
    return Boolean(clockIn(name));
  } catch {
    return false;
  }
}

/** By the zone's wall clock, so that summer time needs no care. */
export function whyClosed(window: MaintenanceWindow, now: Date): string | undefined {
  const { days = [...DAYS], timeZone } = window;
  const [start = "", end = ""] = [window.start, window.end].map((time) => time.padStart(5, "0"));
  const [day = "", time = ""] = clockIn(timeZone)
    .format(now)
    .toLowerCase()
    .split(/[,\s]+/);
  const openedOn = (daysAgo: number): boolean =>
    days.some((each) => DAYS[(DAYS.indexOf(each) + daysAgo) % DAYS.length] === day);
  const isOpen =
    start < end
      ? openedOn(0) && time >= start && time < end
      : (openedOn(0) && time >= start) || (openedOn(1) && time < end);
  if (isOpen) return undefined;
  const when = window.days === undefined ? "every day" : `on ${days.join(", ")}`;
  return `the maintenance window is ${start} to ${end} ${when}, and it is ${day} ${time} in ${timeZone}`;
}
