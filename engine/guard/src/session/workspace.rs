//! The project of a session whose harness reports each call's own directory in its place.

use tg_base::Machine;
use tg_policy::EventKind;
use tg_session::Memory;

use crate::event::Event;

/// Notes where a session starts or is prompted, and gives that to its calls as their project.
pub fn place_in_workspace(event: &mut Event<'_>, machine: &Machine) {
    let is_lost = event.call.project.is_none() && event.host.moves_directory();
    let Some(id) = event.session.id.as_ref().filter(|_| is_lost) else { return };
    let (memory, agent) = (Memory::of(id, machine), event.session.agent.as_deref());
    let topic = |agent: Option<&str>| format!("workspace {}", agent.unwrap_or_default());
    match event.call.event {
        EventKind::SessionStart | EventKind::Prompt => memory.keep(&topic(agent), &event.call.cwd),
        _ => event.call.project = [agent, None].into_iter().find_map(|it| memory.kept(&topic(it))),
    }
}
