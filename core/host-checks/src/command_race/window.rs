//! The latest commands of whose end the program cannot know yet, and which of them come before which.
//!
//! Only the program's own calls count, and never what a driver has really run, so the answers do not depend on
//! timing. What one thread has learnt counts for all, since clgdb does not see the program's locks.

use clgdb_model::object::ObjectId;

/// A bit for each slot of the window.
pub type Set = u128;
const SLOTS: usize = Set::BITS as usize;
/// A full window forgets this many of its oldest commands.
const FORGOTTEN_AT_ONCE: usize = SLOTS / 8;

/// What orders a new command.
pub struct Position {
    pub queue: ObjectId,
    /// Whether it comes after all the earlier commands of its queue.
    pub follows_all: bool,
    /// Whether it comes before all the later ones.
    pub is_barrier: bool,
    pub waits_for: Vec<ObjectId>,
}

struct Node<T> {
    /// Counts the commands.
    number: u64,
    bit: Set,
    /// All the commands that end before this one starts, also by way of others.
    before: Set,
    queue: ObjectId,
    is_barrier: bool,
    event: Option<ObjectId>,
    command: T,
}

pub struct Window<T> {
    /// The oldest comes first.
    nodes: Vec<Node<T>>,
    used: Set,
    count: u64,
}

impl<T> Default for Window<T> {
    fn default() -> Self {
        Window { nodes: Vec::new(), used: 0, count: 0 }
    }
}

impl<T> Window<T> {
    pub fn is_empty(&self) -> bool {
        self.used == 0
    }

    /// The number of the latest command.
    pub fn latest(&self) -> u64 {
        self.count
    }

    /// Whether it holds the command with this number, or an earlier one.
    pub fn reaches_back_to(&self, number: u64) -> bool {
        self.nodes.first().is_some_and(|oldest| oldest.number <= number)
    }

    /// The commands that pass the test, and all before them.
    fn up_to(&self, test: impl Fn(&Node<T>) -> bool) -> Set {
        self.nodes.iter().filter(|node| test(node)).fold(0, |set, node| set | node.bit | node.before)
    }

    /// The commands that a new one at this position would come after.
    pub fn before(&self, position: &Position) -> Set {
        // As always with one in-order queue.
        let is_after_all =
            |last: &Node<T>| last.queue == position.queue && last.bit | last.before == self.used;
        if position.follows_all && self.nodes.last().is_some_and(is_after_all) {
            return self.used;
        }
        self.up_to(|node| {
            (node.queue == position.queue && (position.follows_all || node.is_barrier))
                || node.event.is_some_and(|event| position.waits_for.contains(&event))
        })
    }

    /// What has ended once this command has.
    pub fn up_to_number(&self, number: u64) -> Set {
        self.up_to(|node| node.number == number)
    }

    /// What has ended once this event's command has.
    pub fn up_to_event(&self, event: ObjectId) -> Set {
        self.up_to(|node| node.event == Some(event))
    }

    /// What has ended once this event's command has started.
    pub fn before_event(&self, event: ObjectId) -> Set {
        self.nodes.iter().find(|node| node.event == Some(event)).map_or(0, |node| node.before)
    }

    /// What has ended once a queue's commands have, up to this number.
    pub fn up_to_end_of(&self, queue: ObjectId, number: u64) -> Set {
        self.up_to(|node| node.queue == queue && node.number <= number)
    }

    /// What has ended once the commands that pass the test have.
    pub fn up_to_any(&self, test: impl Fn(&T) -> bool) -> Set {
        self.up_to(|node| test(&node.command))
    }

    /// The latest comes first.
    pub fn commands(&self, set: Set) -> impl Iterator<Item = &T> {
        self.nodes.iter().rev().filter(move |node| node.bit & set != 0).map(|node| &node.command)
    }

    /// The oldest commands, if they must be removed before another is added.
    pub fn overflow(&self) -> Set {
        let count = if self.nodes.len() == SLOTS { FORGOTTEN_AT_ONCE } else { 0 };
        self.nodes[..count].iter().fold(0, |set, node| set | node.bit)
    }

    /// Gives the command's number. `before` is from [`Window::before`].
    pub fn add(&mut self, position: &Position, before: Set, command: T) -> u64 {
        let bit = 1 << self.used.trailing_ones();
        (self.used, self.count) = (self.used | bit, self.count + 1);
        let Position { queue, is_barrier, .. } = *position;
        self.nodes.push(Node { number: self.count, bit, before, queue, is_barrier, event: None, command });
        self.count
    }

    pub fn set_event(&mut self, number: u64, event: ObjectId) {
        if let Some(node) = self.nodes.iter_mut().rfind(|node| node.number == number) {
            node.event = Some(event);
        }
    }

    /// Takes out one command, and leaves those before it.
    pub fn withdraw(&mut self, number: u64) {
        self.remove(self.nodes.iter().rfind(|node| node.number == number).map_or(0, |node| node.bit));
    }

    pub fn remove(&mut self, set: Set) {
        if set == 0 {
            return;
        }
        self.used &= !set;
        self.nodes.retain_mut(|node| {
            node.before &= !set;
            node.bit & set == 0
        });
    }
}

#[cfg(test)]
mod tests {
    use clgdb_model::object::{ObjectId, ObjectKind};

    use super::{Position, SLOTS, Window};

    fn id(kind: ObjectKind, number: usize) -> ObjectId {
        format!("{kind}#{}", number + 1).parse().unwrap()
    }

    /// Random commands in three queues, against a plain table of which comes before which.
    #[test]
    fn the_order_stays_exact_while_slots_are_used_again() {
        let mut seed = 1u64;
        let mut random = |limit: usize| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (seed >> 33) as usize % limit
        };
        let mut window = Window::default();
        let mut table: Vec<(usize, bool, Vec<bool>)> = Vec::new();
        for new in 0..8 * SLOTS {
            let (queue, is_barrier) = (random(3), random(40) == 0);
            let follows_all = queue == 0 || random(40) == 0;
            let awaited = (new > 0 && random(4) == 0).then(|| new - 1 - random(new.min(2 * SLOTS)));
            let mut before = vec![false; new];
            for (old, (own_queue, was_barrier, earlier)) in table.iter().enumerate() {
                if (*own_queue == queue && (follows_all || *was_barrier)) || awaited == Some(old) {
                    before[old] = true;
                    before.iter_mut().zip(earlier).for_each(|(own, theirs)| *own |= theirs);
                }
            }
            let waits_for = awaited.iter().map(|old| id(ObjectKind::Event, *old)).collect();
            let position =
                Position { queue: id(ObjectKind::Queue, queue), follows_all, is_barrier, waits_for };
            window.remove(window.overflow());
            let set = window.before(&position);
            assert!(window.commands(set).all(|old: &usize| before[*old]));
            assert!(window.commands(!set).all(|old| !before[*old]));
            let number = window.add(&position, set, new);
            window.set_event(number, id(ObjectKind::Event, new));
            table.push((queue, is_barrier, before));
            if random(200) == 0 {
                window.remove(window.up_to_event(id(ObjectKind::Event, new - random(new.min(50) + 1))));
            }
        }
    }
}
