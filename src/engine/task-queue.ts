import type { Phase, Task } from "./scope.js";

/** The tasks in one phase, oldest first. A task leaves by changing phase, so folding a journal needs no removal. */
export class TaskQueue {
  private tasks: Task[] = [];
  private head = 0;

  constructor(private readonly phase: Phase) {}

  push(task: Task): void {
    this.first();
    this.tasks.push(task);
  }

  first(): Task | undefined {
    const { tasks } = this;
    while (this.head < tasks.length && tasks[this.head]?.phase !== this.phase) this.head++;
    if (this.head >= 1024 && this.head * 2 >= tasks.length) {
      this.tasks = tasks.slice(this.head);
      this.head = 0;
    }
    return this.head < this.tasks.length ? this.tasks[this.head] : undefined;
  }

  all(): Task[] {
    return this.tasks.slice(this.head).filter((task) => task.phase === this.phase);
  }
}
