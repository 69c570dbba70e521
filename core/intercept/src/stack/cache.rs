//! Recognises a stack that this thread has had before, in about a nanosecond a frame.
//!
//! The stack pointer and the return addresses read so far fix where the next one lies. So the known
//! stacks form a tree: a node names a place on the stack, and the word there picks the next node.

use std::cell::RefCell;

use clgdb_api::Entry;
use rustc_hash::FxHashMap;

use super::Stack;
use super::unwind::Walk;

/// Past this the cache starts afresh, which bounds its memory.
const MAX_NODES: usize = 1 << 16;

#[derive(Default)]
pub struct StackCache(RefCell<Tree>);

struct Tree {
    /// The first nodes are roots, one for each entry point. Their word is the stack pointer itself.
    nodes: Vec<Node>,
    children: FxHashMap<(usize, usize), usize>,
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// The address of the word to read; 0 in a root or a leaf.
    slot: usize,
    /// The word and the child of the last visit, which spare a search.
    last: (usize, usize),
    leaf: Option<Stack>,
}

impl Default for Tree {
    fn default() -> Tree {
        Tree { nodes: vec![Node::default(); Entry::COUNT], children: FxHashMap::default() }
    }
}

impl StackCache {
    /// `anchor` is an address in the wrapper's frame, the same at every call from one stack.
    #[inline]
    pub fn capture(&self, entry: Entry, anchor: usize) -> Stack {
        let mut tree = self.0.borrow_mut();
        tree.find(entry as usize, anchor).unwrap_or_else(|| tree.learn(entry as usize, anchor))
    }

    pub fn clear(&self) {
        self.0.take();
    }
}

/// # Safety
/// `slot` must be in a live frame of this thread's stack.
#[inline]
unsafe fn word_at(slot: usize) -> usize {
    // SAFETY: the caller vouches for it.
    unsafe { (slot as *const usize).read_volatile() }
}

impl Tree {
    #[inline]
    fn find(&mut self, root: usize, anchor: usize) -> Option<Stack> {
        let (mut index, mut word) = (root, anchor);
        loop {
            let node = &mut self.nodes[index];
            if node.last.0 != word || word == 0 {
                node.last = (word, *self.children.get(&(index, word))?);
            }
            index = node.last.1;
            let Node { slot, leaf, .. } = self.nodes[index];
            if slot == 0 {
                return leaf;
            }
            // SAFETY: the inner frames are those of a stack that had its next frame here.
            word = unsafe { word_at(slot) };
        }
    }

    #[cold]
    fn learn(&mut self, root: usize, anchor: usize) -> Stack {
        let walk = Walk::here();
        let stack = walk.stack();
        // SAFETY: the unwinder has just found a frame there.
        if walk.0.iter().any(|frame| unsafe { word_at(frame.slot) } != frame.address) {
            return stack;
        }
        if self.nodes.len() > MAX_NODES {
            *self = Tree::default();
        }
        let mut index = self.child(root, anchor);
        for frame in &walk.0 {
            self.nodes[index].slot = frame.slot;
            index = self.child(index, frame.address);
        }
        self.nodes[index] = Node { leaf: Some(stack), ..Node::default() };
        stack
    }

    fn child(&mut self, parent: usize, word: usize) -> usize {
        *self.children.entry((parent, word)).or_insert_with(|| {
            self.nodes.push(Node::default());
            self.nodes.len() - 1
        })
    }
}
