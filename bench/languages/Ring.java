import java.util.Locale;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;

/** `java Ring THREADS SECONDS`: nanoseconds to pass a count to the next platform thread of a ring. */
public final class Ring {
    private static BlockingQueue<Integer> startForwarder(BlockingQueue<Integer> source) {
        BlockingQueue<Integer> destination = new ArrayBlockingQueue<>(1);
        Thread thread = new Thread(() -> {
            try {
                while (true)
                    destination.put(source.take() + 1);
            } catch (InterruptedException unexpected) {
                throw new IllegalStateException(unexpected);
            }
        });
        thread.setDaemon(true);
        thread.start();
        return destination;
    }

    private static double time(BlockingQueue<Integer> first, BlockingQueue<Integer> last, int threads, double seconds)
            throws InterruptedException {
        long start = System.nanoTime(), passes = 0;
        do {
            first.put(1);
            if (last.take() != threads)
                throw new IllegalStateException("the count is wrong");
            passes += threads;
        } while (System.nanoTime() - start < seconds * 1e9);
        return (double) (System.nanoTime() - start) / passes;
    }

    public static void main(String[] arguments) throws InterruptedException {
        int threads = Integer.parseInt(arguments[0]);
        double seconds = Double.parseDouble(arguments[1]);
        BlockingQueue<Integer> first = new ArrayBlockingQueue<>(1), last = first;
        for (int i = 1; i < threads; i++)
            last = startForwarder(last);
        time(first, last, threads, seconds); // Lets the compiler warm up.
        System.out.printf(Locale.ROOT, "%.2f%n", time(first, last, threads, seconds));
    }
}
