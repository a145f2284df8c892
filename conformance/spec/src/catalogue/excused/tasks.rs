//! Tasks, which are part of the specification in 2025-11-25 alone.

use super::words::*;

#[rustfmt::skip]
pub(super) const ROWS: &[Requirement] = &[
    must("tasks.declared", at!(V2025_11_25 "basic/utilities/tasks#capabilities")).only_in(V2025_11_25).excused(TASKS)
        .says("A server that runs requests as tasks declares `tasks`, and which requests."),
    must("tasks.undeclared-ignored", at!(V2025_11_25 "basic/utilities/tasks#task-support-and-handling"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("A request is served in the ordinary way if it asks for a task where the server declared none."),
    must("tasks.required-tool", at!(V2025_11_25 "basic/utilities/tasks#tool-level-negotiation"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("A plain call to a tool that requires a task gets the error -32601."),
    must("tasks.transport", at!(V2025_11_25 "basic/utilities/tasks#getting-tasks"))
        .only_in(V2025_11_25).http().excused(TASKS)
        .says("The traffic of tasks keeps to the rules of Streamable HTTP."),
    must("tasks.id", at!(V2025_11_25 "basic/utilities/tasks#task-id-requirements")).only_in(V2025_11_25).excused(TASKS)
        .says("The server makes each task's id, a string that none of its other tasks has."),
    must("tasks.id.unguessable", at!(V2025_11_25 "basic/utilities/tasks#task-isolation-and-access-control"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("Where tasks cannot be tied to a caller, their ids are cryptographically random."),
    must("tasks.create.result", at!(V2025_11_25 "basic/utilities/tasks#result-retrieval"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("A request that is accepted as a task is answered with the new task."),
    must("tasks.status.initial", at!(V2025_11_25 "basic/utilities/tasks#task-status-lifecycle"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("A new task is `working`."),
    must("tasks.status.transitions", at!(V2025_11_25 "basic/utilities/tasks#task-status-lifecycle"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("A task moves between `working` and `input_required` until it ends, and then never changes."),
    must("tasks.timestamps", at!(V2025_11_25 "basic/utilities/tasks#ttl-and-resource-management"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("A task is always shown with `createdAt` and `lastUpdatedAt`, in ISO 8601."),
    must("tasks.ttl", at!(V2025_11_25 "basic/utilities/tasks#ttl-and-resource-management"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("`tasks/get` gives the `ttl` that really applies, or null for none."),
    must("tasks.result.waits", at!(V2025_11_25 "basic/utilities/tasks#result-retrieval"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("`tasks/result` is not answered until the task has ended."),
    must("tasks.result.same", at!(V2025_11_25 "basic/utilities/tasks#result-retrieval"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("`tasks/result` gives the very result or error that the plain request would have had."),
    must("tasks.related.tagged", at!(V2025_11_25 "basic/utilities/tasks#associating-task-related-messages"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("Messages that belong to a task name it in `_meta`, requests for input and its final result too."),
    must("tasks.related.parameter-wins", at!(V2025_11_25 "basic/utilities/tasks#associating-task-related-messages"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("The `taskId` parameter picks the task, whatever `_meta` says."),
    must("tasks.progress", PROGRESS_RULES).only_in(V2025_11_25).excused(TASKS)
        .says("A task reports progress under its request's token, and only until it ends."),
    must("tasks.list.cursor", at!(V2025_11_25 "basic/utilities/tasks#task-listing")).only_in(V2025_11_25).excused(TASKS)
        .says("A page of `tasks/list` has a `nextCursor` if more tasks follow."),
    must("tasks.list.complete", at!(V2025_11_25 "basic/utilities/tasks#task-listing"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("A task that a caller can get is also in that caller's list."),
    must("tasks.cancel.ended", at!(V2025_11_25 "basic/utilities/tasks#task-cancellation"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("Cancelling a task that has ended gets the error -32602."),
    must("tasks.cancel.status", at!(V2025_11_25 "basic/utilities/tasks#task-cancellation"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("A task is `cancelled` before `tasks/cancel` is answered, and stays so though its work finishes."),
    must("tasks.errors", at!(V2025_11_25 "basic/utilities/tasks#protocol-errors")).only_in(V2025_11_25).excused(TASKS)
        .says("An unknown task or cursor gets the error -32602, and an internal fault -32603."),
    must("tasks.isolation", at!(V2025_11_25 "basic/utilities/tasks#task-isolation-and-access-control"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("Where callers are authorised, each can get, list and cancel its own tasks and no others."),
    must("tasks.requestor.cancels", CANCELLATION).only_in(V2025_11_25).excused(TASKS)
        .says("A task that the server gave a client is cancelled with `tasks/cancel`, not with a notification."),
    must("tasks.requestor.polls", at!(V2025_11_25 "basic/utilities/tasks#task-notifications"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("The server does not count on a client to announce changes in a task's status."),
    must("tasks.requestor.opaque-cursors", at!(V2025_11_25 "basic/utilities/tasks#task-listing"))
        .only_in(V2025_11_25).excused(TASKS)
        .says("The server neither parses nor alters the cursors of a client's task list."),
];
