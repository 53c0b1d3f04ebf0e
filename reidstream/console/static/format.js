// Numbers and times in words.

import { status } from "./api.js";

/** No camera was running in 1973, so an earlier time counts from the start of a recording. */
export const isRecording = (time) => time < 1e8;

const two = (number) => String(number).padStart(2, "0");

export function clock(time) {
  if (isRecording(time)) {
    const seconds = Math.max(0, Math.floor(time));
    const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
    return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(seconds % 60)}`;
  }
  const date = new Date(time * 1000);
  const today = date.toDateString() === new Date(status.now * 1000).toDateString();
  const day = today ? "" : `${date.toLocaleDateString([], { month: "short", day: "numeric" })} `;
  return day + date.toLocaleTimeString([], { hourCycle: "h23" });
}

export function duration(exact) {
  if (exact < 9.95) return `${Number(Math.max(0, exact).toFixed(1))} s`;
  const seconds = Math.round(exact);
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

export const count = (number, one, many = `${one}s`) => `${number.toLocaleString()} ${number === 1 ? one : many}`;
export const percent = (share) => `${100 * share}%`;
