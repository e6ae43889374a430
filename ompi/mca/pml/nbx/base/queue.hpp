// SPDX-License-Identifier: BSD-3-Clause
#pragma once

namespace nbx::pml {

// A first-in, first-out list that is linked through its items, so that it allocates nothing.
template <typename T, T *T::*previous = &T::previous, T *T::*next = &T::next>
class Queue {
public:
    bool empty() const noexcept { return first_ == nullptr; }
    T *front() const noexcept { return first_; }

    void push(T &item) noexcept
    {
        item.*previous = last_;
        item.*next = nullptr;
        (last_ != nullptr ? last_->*next : first_) = &item;
        last_ = &item;
    }

    void push_front(T &item) noexcept
    {
        item.*previous = nullptr;
        item.*next = first_;
        (first_ != nullptr ? first_->*previous : last_) = &item;
        first_ = &item;
    }

    void remove(T &item) noexcept
    {
        (item.*previous != nullptr ? item.*previous->*next : first_) = item.*next;
        (item.*next != nullptr ? item.*next->*previous : last_) = item.*previous;
    }

    T *pop() noexcept
    {
        T *item = first_;
        if (item != nullptr) {
            first_ = item->*next;
            (first_ != nullptr ? first_->*previous : last_) = nullptr;
        }
        return item;
    }

    template <typename Predicate>
    T *find(Predicate is_wanted) const noexcept
    {
        T *item = first_;
        while (item != nullptr && !is_wanted(*item)) {
            item = item->*next;
        }
        return item;
    }

    template <typename Visit>
    void for_each(Visit &visit) const
    {
        for (const T *item = first_; item != nullptr; item = item->*next) {
            visit(*item);
        }
    }

private:
    T *first_ = nullptr;
    T *last_ = nullptr;
};

} // namespace nbx::pml
