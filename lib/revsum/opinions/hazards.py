"""The kinds of alert, and the words that make a review worth a model's look. Spark applies the same pattern.

The pattern is meant to miss little; telling "to die for" from a report is the model's job.
"""

import re
from collections import defaultdict

KINDS = (
    "injury",
    "illness",
    "allergic_reaction",
    "fire_or_shock",
    "foreign_object",
    "counterfeit_or_fraud",
    "harassment",
)

_HARM = r"""
    injur hurt wound bleed bled blood bruis blister scald burn[ts]? burned burning stitches fractur sprain concuss chok
    strangl suffocat swallow punctur lacerat gash stab pinch electrocut paramedic ambulance hospital emergency
    urgent_care e\.?r$ doctor dentist dermatolog danger hazard unsafe died$ killed tooth teeth scar(?:s|red)?$
    (?:cut|slic|scratch|scrap|pok|brok|smash|crush)\w*_(?:\w+_){0,2}(?:me|my|his|her|him|myself|our)$
    (?:hit|struck|jab|rubb|dug|dig|tore|ripp)\w*_(?:\w+_){0,2}(?:me|my|his|her|him|myself|our)$
    (?:slipped|tripped|fell)$ landed_on tipped_over toppl collaps molar black_eye tetanus dislocat heimlich shatter
    lodged frostbite crutches slash ingrown toe_?nail scarring bit_(?:me|my) twisted_my
    my_(?:\w+_)?(?:knuckle|ribs|gums) (?:cut|ripped|tore)_(?:up|the_skin) (?:through|thru|into)_my vet$
    sliced_(?:\w+_){0,4}(?:open|of_my) broken_(?:wrist|hip|arm|leg|bone|nose|finger|toe|ankle) splint$ cornea limping
    nerve_damage (?:skin|finger\w*)_(?:\w+_)?off$ (?:broke|breaking)_the_skin nicked black_and_blue
"""
_ILLNESS = r"""
    poison sick ill$ illness unwell vomit puk barf thr[eo]w\w*_(?:\w+_)?up$ diarr naus queas cramp stomach tummy
    indigest the_runs toilet salmonella e\.?_?coli listeria norovirus infect fever headache migraine dizz faint
    passed_out food_?borne gastro intestin bowel digestive poisen diarh retch hurl heav(?:ed|ing) seizure palpitat
    septic sweats dysentery hepatitis ringworm parasite kidney both_ends (?:bath|rest)room_(?:all|until|for)
    up_all_night my_gut$ pepto imodium iv_fluid dehydrat campylobact giardia upchuck spew the_(?:trots|squirts|john)
    keep_\w+_down$ doubled_over bathroom_floor (?:right|straight)_through_(?:me|us)$ (?:came|comes?)_back_up$ chills
"""
_ALLERGY = r"""
    allerg anaphyla epi_?pen reaction rash hives welts swell swoll itch irritat br[eo]a?k\w*_(?:\w+_){0,2}out$ breakout
    redness sting stung celiac coeliac wheez breath(?:e|ing)$ eczema benadryl puff(?:ed|y) bumps acne pimple inflam
    reacted rosacea asthma blotch welted swolen dermatit antihistamin throat red_patch
    splotch welt$ prednisone erupted pustule eyelids? earlobes? red_(?:and_)?bumpy raised_red (?:lips|tongue)_\w+_numb
"""
_FIRE = r"""
    fire$ flame spark(?:s|ed|ing)?$ smok(?:e|ed|ing)$ smou?lder explo[ds] blew_up burst ignit melt(?:ed|ing) overheat
    scorch shock zap jolt short(?:ed|_circuit) bulg extinguisher arcing fireball charred ballooned electricity
    (?:dangerously|so|too|extremely|very)_hot_(?:that|to|it|i)$
    firem[ae]n firefight soot blew_apart alight torched singed bloated
    battery_(?:\w+_){0,2}expand electrician blackened_the
"""
_OBJECTS = r"""
    hairs?$ bugs?$ insect (?:cock)?roach worm maggot larva fly$ flies$ ants?$ spider beetle caterpillar slug moth$ gnat
    rodent rats?$ mouse$ mice$ droppings mou?ld shard splinter staple band_?aid bandage finger_?nail foreign crawl
    (?:pieces?|bits?|chunks?|slivers?|chips?)_of_(?:\w+_)?(?:glass|plastic|metal|wood|wire|paper|rubber|steel|bone)
    (?:glass|plastic|metal|wire|screw|nail|rock|stone|pebble|glove|needle|bolt)s?_(?:\w+_){0,2}in(?:side)?$ bedbug
    weevil grasshopper earwig wasp aphid fleas?$ cigarette (?:twist|zip)_tie thumbtack fragments? detergent
    (?:was|were)_(?:an?|some)_(?:\w+_){1,3}in_(?:my|our|his|her)$ (?:found|bit_into)_(?:an?|some|\w+_in)$
    centipede cricket waterbug silverfish cocoon mildew (?:green|white|blue|gr[ae]y)_fu(?:zz|r$) eyelash pub(?:e|ic)
    chew(?:ed|ing)_gum bristle styrofoam_in (?:pulled|fished|spit|spat)_(?:out_)?an?$ had_legs pebble
"""
_FRAUD = r"""
    counterfeit fake knock_?off bootleg replica imitation forge[dr] fraud scam swindl con(?:ned|_artist) cheat crook
    stole steal theft thie[fv] unauthori[sz] (?:not|\w+n.t)_(?:\w+_){0,2}(?:genuine|authentic|real|original)$
    (?:over|double)_?(?:charg|bill) charged billed bait_(?:and|&|n)_switch decepti dishonest
    without_(?:my|our)_(?:consent|permission|knowledge|authori) (?:sold|passed_off)_as
    (?:added|changed|altered)_(?:\w+,?_){0,4}tip$ altered billing skimm padded_(?:our|my|the) bogus pocketed rigged
    falsely refurbished resealed as_(?:brand_)?new$ never_(?:agreed|ordered|authori|signed)
    (?:took|kept|taking)_(?:my_|our_)?(?:money|wallet|change) cheap_copy
    phony dupe[ds]?$ second_?hand previous_owner refilled_with
    never_(?:made|placed|approved|wrote) (?:my|our)_(?:checking|bank)_account (?:ran|copied|drained)_my_(?:\w+_)?card
    (?:supposed(?:ly|_to_be)|paid_for|advertised_as|listed_as)_new$ (?:clearly|obviously|already)_(?:been_)?used$
    (?:wrote_in|added|inflat\w+)_(?:\S+_){0,3}tips?$
"""
_HARASSMENT = r"""
    harass assault grop threat stalk racis racial sexis sexual homophob transphob slur discriminat bigot creep lewd leer
    inappropriat intimidat bull(?:y|ied) abus yell scream curs(?:ed|ing) cuss swore shov(?:ed|ing) punched slapped
    (?:grabbed|touched|pushed|followed|touching|hit_on|hitting_on)_(?:me|my|her|him|us)$
    called_(?:me|us|her|him|my_\w+)_ shout holler sworn obscenit f_?bomb flipp\w+_\w+_off spat$ catcall antisemit
    exposed_himself smacked slammed_my in_my_face refused_to_serve
    because_(?:we|i)\W?(?:\w+_){1,3}(?:gay|black|asian|muslim|jewish|disabled|wom[ae]n) f[u*]+c?k
    kick(?:ed)?_(?:me|us|my)$ threw_(?:\w+_){1,3}at_(?:me|us)$ ridicul(?:ed|ing) my_own_country
    bitch whore slut fagg?ot retard n_word idiot dumbass hijab turban wheelchair guide_dog our_kind mocked cornered
    (?:called|calling)_(?:me|us|her|him)_(?:an?|names)$ being_called_an?$ back_to_(?:my|your)_country chased yanked
    spit_(?:at|on|in)$ shriek bellow berat tried_to_kiss white_(?:people|guys?|customers|shoppers|person) kill_me
"""


def _pattern(words: str) -> str:
    """Each word is the start of one; `_` stands for a space or a hyphen, and `$` ends a word.

    They are grouped by their first letter, since a regex engine tries each alternative in turn.
    """
    by_start = defaultdict(list)
    for word in words.split():
        by_start[word[0] if word[0].isalpha() else ""].append(word[word[0].isalpha() :])
    groups = "|".join(f"{start}(?:{'|'.join(rests)})" for start, rests in by_start.items())
    return rf"\b(?=[a-z])(?:{groups})".replace("_", r"[\s-]").replace("$", r"\b")


SUSPECT = _pattern(_HARM + _ILLNESS + _ALLERGY + _FIRE + _OBJECTS + _FRAUD + _HARASSMENT)


def is_suspect(text: str) -> bool:
    return bool(re.search(SUSPECT, text.lower(), re.ASCII))
