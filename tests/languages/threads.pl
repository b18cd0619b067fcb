# Interpreter threads, a shared queue, sleeps and a child process.
use strict;
use warnings;
use threads;
use Thread::Queue;

my $queue = Thread::Queue->new();
my @workers = map {
    threads->create(sub {
        my $sum = 0;
        while (defined(my $item = $queue->dequeue())) {
            select(undef, undef, undef, 0.001);
            $sum += $item % 10 ? $item : `echo $item`;
        }
        return $sum;
    });
} 1 .. 8;
$queue->enqueue(0 .. 49);
$queue->end();
my $sum = 0;
$sum += $_->join() for @workers;
print "$sum\n";
