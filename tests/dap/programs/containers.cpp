// C++ values that only a debugger's formatters can show.
#include <map>
#include <string>
#include <vector>

struct Base {
    int inherited = 1;
};
struct Derived : Base {
    int own = 2;
};

int main()
{
    std::vector<int> numbers(100000, 5);
    numbers.back() = 9;
    std::string name = "clgdb";
    std::map<int, int> pairs{{1, 10}};
    Derived derived;
    Derived &reference = derived;
    int twice = 1;
    {
        int twice = 2;
        return twice + reference.own; // end
    }
}
