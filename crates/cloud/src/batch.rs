//! Merges many callers' questions about single VMs into few calls.
//!
//! A batch is put together only once the budget has granted its call, so the tighter the budget,
//! the larger the batches. A task runs only while something is queued.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use herdsman_plan::fault::{CloudError, Fault};
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};
use tokio::time::{Instant, sleep};

use crate::budget::retry_delay;

/// How long a lone question waits for company.
const SHORTEST_WAIT: Duration = Duration::from_millis(4);
/// The wait doubles up to this while questions keep coming.
const LONGEST_WAIT: Duration = Duration::from_millis(250);
/// How long an optional call is not tried again after it was forbidden.
const FORBIDDEN_FOR: Duration = Duration::from_secs(600);

pub(crate) type Answer<C> = Result<<C as BatchCall>::Answer, CloudError>;

/// A cloud call that serves several questions at once. Sending it twice must be harmless.
pub(crate) trait BatchCall: Send + Sync + 'static {
    type Question: Send + Sync + 'static;
    type Answer: Send + 'static;
    /// All that sending needs and may have to wait for.
    type Permit: Send + 'static;

    const MAX_SIZE: usize;
    /// Whether Herdsman works without the call, and so stops trying when it is forbidden.
    const OPTIONAL: bool = false;

    fn permit(&self) -> impl Future<Output = Result<Self::Permit, CloudError>> + Send;

    /// Gives one answer per question, in order.
    fn send(
        &self,
        permit: Self::Permit,
        questions: &[&Self::Question],
    ) -> impl Future<Output = Result<Vec<Answer<Self>>, CloudError>> + Send;

    /// The ID by which an error would name a question.
    fn id(question: &Self::Question) -> &str;

    /// Whether such a failure of the whole call can be the fault of a single question.
    fn may_have_culprit(_fault: Fault) -> bool {
        false
    }

    fn can_share(_first: &Self::Question, _other: &Self::Question) -> bool {
        true
    }

    /// The last look at a question before it is sent.
    fn may_send(_question: &Self::Question) -> Result<(), CloudError> {
        Ok(())
    }
}

/// The queue of one kind of call. Dropping it ends its task.
pub(crate) struct Batcher<C: BatchCall>(Arc<Shared<C>>);

struct Shared<C: BatchCall> {
    call: C,
    queue: Mutex<Queue<C>>,
    dropped: Notify,
}

struct Queue<C: BatchCall> {
    entries: VecDeque<Entry<C>>,
    has_task: bool,
    last_sent: Option<Instant>,
    wait: Duration,
    groups: u64,
    forbidden: Option<(Instant, CloudError)>,
}

struct Entry<C: BatchCall> {
    question: C::Question,
    reply: oneshot::Sender<Answer<C>>,
    /// Keeps the halves of a failed batch apart while its culprit is sought.
    group: Option<u64>,
    unanswered_calls: u32,
    /// The last failed call that may yet have had its effect on this entry.
    doubt: Option<CloudError>,
}

impl<C: BatchCall> Entry<C> {
    fn answer(self, answer: Answer<C>) {
        // Nothing later undoes an unanswered call. After a failed batch, only a refusal of this very entry settles it.
        let answer = answer.map_err(|error| match self.doubt {
            Some(doubt) if self.unanswered_calls > 0 || !C::may_have_culprit(error.fault) => {
                CloudError::new(Fault::Unavailable, doubt.message)
            }
            _ => error,
        });
        _ = self.reply.send(answer);
    }
}

fn fail<C: BatchCall>(entries: impl IntoIterator<Item = Entry<C>>, error: &CloudError) {
    entries.into_iter().for_each(|entry| entry.answer(Err(error.clone())));
}

impl<C: BatchCall> Batcher<C> {
    pub fn new(call: C) -> Self {
        let queue = Queue {
            entries: VecDeque::new(),
            has_task: false,
            last_sent: None,
            wait: SHORTEST_WAIT,
            groups: 0,
            forbidden: None,
        };
        Self(Arc::new(Shared { call, queue: Mutex::new(queue), dropped: Notify::new() }))
    }

    pub async fn ask(&self, question: C::Question) -> Answer<C> {
        let (reply, answer) = oneshot::channel();
        let entry = Entry { question, reply, group: None, unanswered_calls: 0, doubt: None };
        self.0.enqueue([entry], VecDeque::push_back);
        answer.await.unwrap_or_else(|_| Err(CloudError::new(Fault::Unavailable, "the call ended without an answer")))
    }
}

impl<C: BatchCall> Drop for Batcher<C> {
    fn drop(&mut self) {
        self.0.dropped.notify_one();
    }
}

impl<C: BatchCall> Queue<C> {
    /// How long to wait for more questions; `None` when there is nothing to send.
    fn next_wait(&mut self, now: Instant) -> Option<Duration> {
        while self.entries.pop_front_if(|entry| entry.reply.is_closed()).is_some() {}
        let Some(first) = self.entries.front() else {
            self.has_task = false;
            self.entries.shrink_to_fit();
            return None;
        };
        let has_rival = self.entries.get(1).is_some_and(|second| !C::can_share(&first.question, &second.question));
        if first.group.is_some() || has_rival || self.entries.len() >= C::MAX_SIZE {
            return Some(Duration::ZERO);
        }
        let streaming = self.last_sent.is_some_and(|sent| now < sent + LONGEST_WAIT);
        self.wait = if streaming { (self.wait * 2).min(LONGEST_WAIT) } else { SHORTEST_WAIT };
        Some(self.wait)
    }

    /// Takes the first entry, and those near it that can go with it.
    fn take_batch(&mut self, now: Instant) -> Vec<Entry<C>> {
        let (mut batch, mut passed_over) = (Vec::<Entry<C>>::new(), Vec::new());
        while batch.len().max(passed_over.len()) < C::MAX_SIZE
            && let Some(entry) = self.entries.pop_front()
        {
            let fits = |first: &Entry<C>| first.group == entry.group && C::can_share(&first.question, &entry.question);
            if batch.first().is_none_or(fits) { &mut batch } else { &mut passed_over }.push(entry);
        }
        passed_over.into_iter().rev().for_each(|entry| self.entries.push_front(entry));
        self.last_sent = Some(now);
        batch
    }
}

impl<C: BatchCall> Shared<C> {
    fn enqueue(
        self: &Arc<Self>,
        entries: impl IntoIterator<Item = Entry<C>>,
        push: fn(&mut VecDeque<Entry<C>>, Entry<C>),
    ) {
        let mut queue = self.queue.lock();
        if let Some((_, error)) = queue.forbidden.as_ref().filter(|(until, _)| Instant::now() < *until) {
            return fail(entries, error);
        }
        entries.into_iter().for_each(|entry| push(&mut queue.entries, entry));
        if !std::mem::replace(&mut queue.has_task, true) {
            let shared = self.clone();
            tokio::spawn(async move {
                tokio::select! {
                    () = shared.dropped.notified() => {}
                    () = shared.empty_queue() => {}
                }
            });
        }
    }

    fn requeue(self: &Arc<Self>, entries: Vec<Entry<C>>) {
        self.enqueue(entries.into_iter().rev(), VecDeque::push_front);
    }

    async fn empty_queue(self: &Arc<Self>) {
        loop {
            let Some(wait) = self.queue.lock().next_wait(Instant::now()) else { return };
            if !wait.is_zero() {
                sleep(wait).await;
            }
            let permit = self.call.permit().await;
            let batch = self.queue.lock().take_batch(Instant::now());
            match permit {
                Ok(permit) => _ = tokio::spawn(self.clone().send(permit, batch)),
                Err(error) => fail(batch, &error),
            }
        }
    }

    async fn send(self: Arc<Self>, permit: C::Permit, candidates: Vec<Entry<C>>) {
        let mut batch = Vec::with_capacity(candidates.len());
        for entry in candidates.into_iter().filter(|entry| !entry.reply.is_closed()) {
            match C::may_send(&entry.question) {
                Ok(()) => batch.push(entry),
                Err(error) => entry.answer(Err(error)),
            }
        }
        if batch.is_empty() {
            return;
        }
        let questions: Vec<_> = batch.iter().map(|entry| &entry.question).collect();
        match self.call.send(permit, &questions).await {
            Ok(answers) => batch.into_iter().zip(answers).for_each(|(entry, answer)| entry.answer(answer)),
            Err(error) => match error.fault {
                Fault::Throttled => self.requeue(batch),
                Fault::Unavailable => self.retry(batch, &error).await,
                Fault::Permission if C::OPTIONAL => self.give_up(batch, error),
                fault if C::may_have_culprit(fault) && batch.len() > 1 => self.seek_culprit(batch, &error),
                _ => fail(batch, &error),
            },
        }
    }

    async fn retry(self: &Arc<Self>, batch: Vec<Entry<C>>, error: &CloudError) {
        let (mut again, mut longest) = (Vec::new(), Duration::ZERO);
        for mut entry in batch {
            entry.unanswered_calls += 1;
            entry.doubt = Some(error.clone());
            match retry_delay(entry.unanswered_calls) {
                Some(delay) => {
                    longest = longest.max(delay);
                    again.push(entry);
                }
                None => entry.answer(Err(error.clone())),
            }
        }
        sleep(longest).await;
        self.requeue(again);
    }

    fn give_up(&self, batch: Vec<Entry<C>>, error: CloudError) {
        let mut queue = self.queue.lock();
        fail(batch.into_iter().chain(queue.entries.drain(..)), &error);
        queue.forbidden = Some((Instant::now() + FORBIDDEN_FOR, error));
    }

    /// Fails the entries that the error names and sends the rest again; if it names none, sends each half alone.
    fn seek_culprit(self: &Arc<Self>, batch: Vec<Entry<C>>, error: &CloudError) {
        let words: HashSet<_> = error.message.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').collect();
        let (named, mut rest): (Vec<_>, Vec<_>) =
            batch.into_iter().partition(|entry| words.contains(C::id(&entry.question)));
        let second_half = if named.is_empty() { rest.len() / 2 } else { rest.len() };
        let group = {
            let mut queue = self.queue.lock();
            queue.groups += 2;
            queue.groups
        };
        for (index, entry) in rest.iter_mut().enumerate() {
            entry.group = Some(group + u64::from(index >= second_half));
            // A batch can fail for one entry and still take effect for others.
            entry.doubt.get_or_insert_with(|| error.clone());
        }
        fail(named, error);
        self.requeue(rest);
    }
}
