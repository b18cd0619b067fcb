// Futures, exceptions, thread-local objects and timed waits. Also built with each sanitizer.
#include <chrono>
#include <condition_variable>
#include <future>
#include <iostream>
#include <mutex>
#include <thread>
#include <vector>

namespace
{
constexpr int thread_count = 50;
std::mutex mutex;
std::condition_variable turn_changed;
int turn;
thread_local std::string own;

int take_turn(int index)
{
    own = std::to_string(index);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    std::unique_lock<std::mutex> lock(mutex);
    turn_changed.wait_for(lock, std::chrono::hours(1), [&] { return turn == index; });
    turn++;
    turn_changed.notify_all();
    if (index % 2)
        throw std::runtime_error(own);
    return std::stoi(own);
}
} // namespace

int main()
{
    std::vector<std::future<int>> results(thread_count);
    int sum = 0;
    for (int i = thread_count - 1; i >= 0; i--)
        results[i] = std::async(std::launch::async, take_turn, i);
    for (auto &result : results) {
        try {
            sum += result.get();
        } catch (const std::runtime_error &error) {
            sum += std::stoi(error.what());
        }
    }
    std::cout << sum << '\n';
}
