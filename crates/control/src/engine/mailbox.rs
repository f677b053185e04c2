//! How other tasks reach the one that owns the caches.

use std::convert::Infallible;
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};

use crate::lease::Leadership;

const LETTERS_PER_TURN: usize = 512;

type Letter<E> = Box<dyn FnOnce(&mut E) + Send>;
pub type Letters<E> = mpsc::UnboundedReceiver<Letter<E>>;

/// How other tasks have something done to an engine.
pub struct Mailbox<E>(mpsc::UnboundedSender<Letter<E>>);

impl<E> Clone for Mailbox<E> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<E> Mailbox<E> {
    pub fn new() -> (Self, Letters<E>) {
        let (sender, letters) = mpsc::unbounded_channel();
        (Self(sender), letters)
    }

    pub fn send(&self, letter: impl FnOnce(&mut E) + Send + 'static) {
        let _ = self.0.send(Box::new(letter));
    }

    /// Has the engine work something out. There is no answer until this process leads.
    pub async fn ask<T: Send + 'static>(&self, question: impl FnOnce(&mut E) -> T + Send + 'static) -> Option<T> {
        let (sender, answer) = tokio::sync::oneshot::channel();
        self.send(move |engine| drop(sender.send(question(engine))));
        answer.await.ok()
    }
}

/// The work that an engine has running in the background.
pub struct Tasks<E> {
    mailbox: Mailbox<E>,
    running: JoinSet<()>,
}

impl<E: 'static> Tasks<E> {
    pub fn new(mailbox: &Mailbox<E>) -> Self {
        Self { mailbox: mailbox.clone(), running: JoinSet::new() }
    }

    /// Runs `work` in the background, and then `done` on the engine.
    pub fn spawn<T: Send + 'static>(
        &mut self,
        work: impl Future<Output = T> + Send + 'static,
        done: impl FnOnce(&mut E, T) + Send + 'static,
    ) -> AbortHandle {
        let mailbox = self.mailbox.clone();
        // An async block would hold `work` twice, as its capture and as what it awaits.
        self.running.spawn(work.map(move |outcome| mailbox.send(move |engine| done(engine, outcome))))
    }

    /// Whether all work had ended at the last [`Self::reap`], and none has begun since.
    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// Forgets the tasks that have ended.
    pub fn reap(&mut self) {
        while let Some(ended) = self.running.try_join_next() {
            // An object whose task has died would wait for ever; a restart picks it up again.
            if let Some(panic) = ended.err().and_then(|error| error.try_into_panic().ok()) {
                std::panic::resume_unwind(panic);
            }
        }
    }
}

/// Waits for the leadership, starts an engine, and runs it for ever. `turn` says how long there is nothing to do.
pub async fn drive<E>(
    mut leadership: Leadership,
    mut letters: Letters<E>,
    start: impl FnOnce() -> E,
    turn: fn(&mut E) -> Duration,
) -> Infallible {
    while !leadership.holds() {
        leadership.changed().await;
    }
    let mut engine = start();
    let mut batch = Vec::new();
    loop {
        let pause = turn(&mut engine);
        if pause.is_zero() {
            tokio::task::yield_now().await;
            batch.extend(std::iter::from_fn(|| letters.try_recv().ok()).take(LETTERS_PER_TURN));
        } else {
            tokio::select! {
                _ = letters.recv_many(&mut batch, LETTERS_PER_TURN) => {}
                () = leadership.changed() => {}
                () = tokio::time::sleep(pause) => {}
            }
        }
        batch.drain(..).for_each(|letter| letter(&mut engine));
    }
}
