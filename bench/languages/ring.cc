// `ring-cxx THREADS SECONDS`: nanoseconds to pass a count to the next std::thread of a ring.
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

class Mailbox
{
  public:
    void put(long count)
    {
        {
            std::lock_guard<std::mutex> lock(mutex);
            content = count;
        }
        filled.notify_one();
    }

    long take()
    {
        std::unique_lock<std::mutex> lock(mutex);
        filled.wait(lock, [this] { return content.has_value(); });
        return *std::exchange(content, std::nullopt);
    }

  private:
    std::mutex mutex;
    std::condition_variable filled;
    std::optional<long> content;
};

int main(int argc, char **argv)
{
    const long threads = argc == 3 ? std::atol(argv[1]) : 0;
    if (threads < 2) {
        std::fputs("arguments: THREADS SECONDS\n", stderr);
        return 2;
    }
    const std::chrono::duration<double> duration(std::atof(argv[2]));
    std::vector<Mailbox> boxes(threads);
    for (long i = 1; i < threads; i++)
        std::thread([&boxes, i, threads] {
            for (;;)
                boxes[(i + 1) % threads].put(boxes[i].take() + 1);
        }).detach();

    const auto lap = [&] {
        boxes[1].put(1);
        if (boxes[0].take() != threads)
            std::abort();
    };
    lap();
    const auto start = std::chrono::steady_clock::now();
    std::chrono::duration<double, std::nano> elapsed{};
    long passes = 0;
    for (; elapsed < duration; elapsed = std::chrono::steady_clock::now() - start, passes += threads)
        lap();
    std::printf("%.2f\n", elapsed.count() / passes);
    std::exit(0); // Returning would destroy mailboxes that threads still wait on.
}
