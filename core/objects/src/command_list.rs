//! Follows commands until they end. Both a queue's record and a feature's ledger are made of these lists.

use std::collections::VecDeque;
use std::ops::DerefMut;
use std::sync::Arc;

use smallvec::SmallVec;

/// The most commands that a sweep takes a look at for one locking.
const BATCH: usize = 64;

/// Commands in the order in which they were enqueued. Its owner keeps it under a lock.
pub struct CommandList<T> {
    /// Each with a number that rises through the list.
    commands: VecDeque<(u64, Arc<T>)>,
    added: u64,
}

impl<T> Default for CommandList<T> {
    fn default() -> Self {
        CommandList { commands: VecDeque::new(), added: 0 }
    }
}

impl<T> CommandList<T> {
    #[inline]
    pub fn push(&mut self, command: Arc<T>) {
        self.commands.push_back((self.added, command));
        self.added += 1;
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.commands.len()
    }

    pub fn was_never_used(&self) -> bool {
        self.added == 0
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Arc<T>> {
        self.commands.iter().map(|(_, command)| command)
    }

    pub fn take_all(&mut self) -> Vec<Arc<T>> {
        self.commands.drain(..).map(|(_, command)| command).collect()
    }

    /// Takes out a command that was added not long ago. Tells whether it was still there.
    pub fn remove_recent(&mut self, command: &Arc<T>) -> bool {
        let index = self.commands.iter().rposition(|(_, own)| Arc::ptr_eq(own, command));
        index.and_then(|index| self.commands.remove(index)).is_some()
    }

    /// Tells whether the command was still there.
    #[inline]
    fn remove(&mut self, (number, command): &(u64, Arc<T>)) -> bool {
        let index = self.index_from(*number);
        let is_there = self.commands.get(index).is_some_and(|(_, own)| Arc::ptr_eq(own, command));
        is_there && if index == 0 { self.commands.pop_front() } else { self.commands.remove(index) }.is_some()
    }

    /// The index of the first command whose number is at least this.
    #[inline]
    fn index_from(&self, number: u64) -> usize {
        match self.commands.front() {
            Some((first, _)) if *first < number => self.commands.partition_point(|(own, _)| *own < number),
            _ => 0,
        }
    }
}

/// Takes the commands that are over out of the list that `lock` gives. If they run in order, it stops at the
/// first that is not.
///
/// `is_over` and `on_removed` run with no lock held, so they may call the driver. A command stays in the list
/// until `is_over` has returned, so two threads may both ask about it, but `on_removed` gets it only once.
#[inline]
pub fn sweep<T, List: DerefMut<Target = CommandList<T>>>(
    lock: impl Fn() -> Option<List>,
    is_in_order: bool,
    mut is_over: impl FnMut(&Arc<T>) -> bool,
    mut on_removed: impl FnMut(Arc<T>),
) {
    // A program that polls a busy queue should pay for only a short look.
    let (mut next, mut size) = (0, 4);
    let mut batch = SmallVec::<[(u64, Arc<T>); BATCH]>::new();
    loop {
        let Some(list) = lock() else { return };
        batch.extend(list.commands.range(list.index_from(next)..).take(size).cloned());
        drop(list);
        let Some((last, _)) = batch.last() else { return };
        let (is_last_batch, mut is_blocked) = (batch.len() < size, false);
        (next, size) = (last + 1, BATCH);
        batch.retain(|(_, command)| {
            let is_over = !is_blocked && is_over(command);
            is_blocked = is_in_order && !is_over;
            is_over
        });
        if !batch.is_empty() {
            let Some(mut list) = lock() else { return };
            let was_there: SmallVec<[bool; BATCH]> =
                batch.iter().map(|command| list.remove(command)).collect();
            drop(list);
            batch
                .drain(..)
                .zip(was_there)
                .filter(|(_, was_there)| *was_there)
                .for_each(|((_, it), _)| on_removed(it));
        }
        if is_blocked || is_last_batch {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    fn swept(is_in_order: bool, is_over: fn(usize) -> bool) -> (Vec<usize>, usize) {
        let (list, mut removed) = (RefCell::new(CommandList::default()), Vec::new());
        (0..200).for_each(|number| list.borrow_mut().push(Arc::new(number)));
        // Borrowing the list would panic if the sweep held it meanwhile.
        let ask = |number: &Arc<usize>| list.borrow().count() > 0 && is_over(**number);
        sweep(|| Some(list.borrow_mut()), is_in_order, ask, |number| removed.push(*number));
        (removed, list.borrow().count())
    }

    #[test]
    fn a_sweep_in_order_stops_at_the_first_running_command() {
        assert_eq!(swept(true, |number| number != 150), ((0..150).collect(), 50));
    }

    #[test]
    fn a_sweep_out_of_order_passes_running_commands() {
        assert_eq!(swept(false, |number| number % 2 == 1), ((1..200).step_by(2).collect(), 100));
    }

    #[test]
    fn a_command_that_two_sweeps_meet_is_removed_once() {
        let (list, removals) = (RefCell::new(CommandList::default()), RefCell::new(0));
        list.borrow_mut().push(Arc::new(()));
        let (lock, count) = (|| Some(list.borrow_mut()), |_: Arc<()>| *removals.borrow_mut() += 1);
        let overtaken = |_: &Arc<()>| {
            sweep(lock, true, |_| true, count);
            true
        };
        sweep(lock, true, overtaken, count);
        assert_eq!(*removals.borrow(), 1);
    }
}
