"""First names, by origin and gender."""

from biasbench.text.prose.lists import words

# Each group has male and then female names of one origin or generation, with the commoner ones first. A name
# is swapped for the one at about the same place in its group's other list.
_GROUPS = {
    "English, common": (
        """james john robert michael william david richard joseph thomas charles christopher daniel matthew
        anthony mark donald steven paul andrew joshua kenneth kevin brian george timothy ronald edward jason
        jeffrey ryan jacob gary nicholas eric jonathan stephen larry justin scott brandon benjamin samuel
        gregory alexander frank patrick raymond jack dennis jerry tyler aaron adam nathan henry douglas
        zachary peter kyle ethan walter noah jeremy keith roger gerald harold sean austin carl arthur lawrence
        dylan jesse bryan bruce gabriel albert alan wayne roy vincent ralph eugene russell philip phillip
        louis craig todd travis derek shawn chad trevor colin ian graham neil simon stuart nigel martin barry
        darren gareth adrian malcolm clive duncan geoffrey marcus victor curtis rodney jared cody dustin corey
        brett troy shane seth derrick bradley marc erik jeffery allan glenn randall darrell darryl kirk kurt
        brent lance joel julian dominic damian damien mathew nathaniel frederick theodore shaun garry jonathon
        geoff stevan dwight leroy clint lonnie terrance brock graeme""",
        """mary patricia jennifer linda elizabeth barbara susan jessica sarah karen lisa nancy betty margaret
        sandra kimberly emily donna michelle carol amanda dorothy melissa deborah stephanie rebecca sharon
        laura cynthia kathleen amy angela shirley anna brenda pamela emma nicole helen samantha katherine
        christine debra rachel carolyn janet catherine heather diane ruth julie olivia joyce virginia victoria
        lauren christina joan evelyn judith megan cheryl hannah jacqueline martha gloria teresa ann sara
        frances kathryn janice abigail alice julia judy sophia grace denise amber doris marilyn danielle
        beverly isabella theresa diana natalie brittany charlotte marie kayla lori jane anne claire clare
        joanne joanna caroline alison allison tiffany crystal erin wendy paula tina dawn tammy rhonda jill
        monica vanessa melanie veronica valerie kristen kristin erica erika alicia holly april annette elaine
        suzanne colleen maureen sheila gail lynne lorraine gillian nicola gemma louise pauline hillary
        katharine kristina kristine meghan bethany felicia sabrina cassandra natasha tara tanya jeanne
        jeanette darlene marlene arlene charlene yvonne connie bonnie rita ellen sylvia eileen katrina
        kathryne terri kimberley jacquelin justine hanna aimee deana lesa tricia kristie christie lorna
        suzanna johanne katheryn meryl barbra""",
    ),
    "English, young": (
        """oliver liam lucas mason logan elijah aiden jayden caleb owen isaac luke levi wyatt connor evan cole
        hunter landon colton eli ian gavin chase xavier miles blake carson bryce tristan declan harry oscar
        leo archie alfie theo finn toby callum jake max felix jasper sebastian hugo reuben ezra silas asher
        micah josiah isaiah jeremiah elias jonah brody braden brayden kaden tanner garrett spencer preston
        trent colby dalton devin zane zack zach zac ollie rhys ewan euan lachlan hamish kieran aidan conor
        rowland ashton grayson easton jaxon nolan wesley elliot elliott mitchell lewis calvin clayton brendon
        judah maddox benji kason beau bennet rhett ryder jace jett zander kane""",
        """ava mia amelia chloe ella lily zoe sophie madison scarlett aria layla nora hazel aurora savannah
        brooklyn stella lucy paisley naomi ellie maya leah audrey bella violet ruby ivy isla poppy freya evie
        daisy phoebe imogen jasmine alyssa alexandra alexa brianna hailey haley hayley kaitlyn katelyn caitlin
        kylie kelsey chelsea paige brooke sierra jenna molly mollie gabrielle gabriella arianna ariana
        isabelle madeline madeleine jocelyn jade autumn summer faith hope destiny melody miranda cassie lexi
        tessa sienna willow maisie matilda esme eliza harriet georgia georgina rosie millie lydia eleanor
        penelope serena selena carly krista kendra marissa larissa britney stacey stacy tracey jillian josie
        keira kiera kirsty kirsten kayleigh abbie hailee briana kara bree cara malia mila melina lacey macy
        kelsi shaina shana lea kaylee nadine alana alannah alanis avril anjelica shania maddison tia gia
        lorelei cate mara karly""",
    ),
    "English, short forms": (
        """mike dave tom jim joe bob bill steve dan matt nick tony ben tim jeff greg andy rob ken ron ed rick
        josh jon phil pete doug brad fred ted ray will jimmy johnny tommy billy bobby danny eddie ricky kenny
        randy joey teddy benny lenny donnie freddy willie wally mickey mick rich richie chuck hank stan walt
        vince russ geoff gus herb marty mitch nate ned norm rod sid dick hal bert ernie artie barney buddy
        davey denny gerry howie jock louie manny mikey monty ozzie robbie rudy scotty sonny timmy vinnie woody
        abe al art cliff curt gabe gene jed jeb len les mack moe reg rex saul sol stu tad vic wes zeke jay ike
        lew clint dirk bart bud ric rocky rusty paddy alf spike mitchel rickey hughie olly rudi seb wilf""",
        """kate katie jenny liz sue beth becky kathy cathy debbie annie maggie sally jen jess meg peggy patty
        cindy vicky vicki christy kristy kristi missy mandy abby angie betsy carrie cathie debby dolly dottie
        fanny gina gwen hattie janie jeannie jennie josephine kat katy kay kitty libby lizzie lizzy lottie
        lulu mae mamie margie marge mimi minnie nell nellie nelly nettie nikki nina pam patsy patti penny
        polly sadie sherry sheri steph susie suzy tammie tess tilly trish trudy vickie winnie bess bessie
        betsey sallie elsie effie flo fran ginny ginger jodie jodi kari kerri lucie maddie maddy marcy nan
        tori traci trina barb deb gabby izzy kathie lainey lolly lyn chrissie krissy bettie bea belle misty
        marcie liza roxy geri gerri debi essie cilla mandie wendi nanci tish dotty dot goldie brandy candy
        tami teri cherry fern rae mari margo maisy suzie trixie jacqui""",
    ),
    "English, older": (
        """howard ernest clarence herbert alfred leonard stanley norman francis bernard melvin edwin lloyd
        earl clifford leroy floyd leon warren gordon vernon clyde herman maurice lester gilbert harvey milton
        cecil arnold chester franklin edgar elmer everett virgil wallace marvin hugh edmund reginald roland
        horace homer otis percy rupert desmond dudley cyril basil cedric clement cornelius conrad augustus
        ambrose archibald barnaby bartholomew benedict bertram burton byron clark claude clifton cuthbert dean
        dexter dwight eldon eliot ellis emmett enoch ephraim erwin eustace ezekiel ferdinand forrest gerard
        giles godfrey grant grover guy hector hiram hubert humphrey irving irwin jerome julius laurence leland
        leopold lionel lowell lucius luther lyle lyman marshall maxwell maynard merle montague morris mortimer
        morton murray myron nelson neville noel oswald orville orson perry phineas quentin randolph roderick
        roscoe ross rufus seymour sheldon sherman solomon sterling stewart sylvester terence terrence thaddeus
        tobias ulysses vaughn wade wendell wilbur wilfred willard willis winston woodrow abraham abner alvin
        amos anselm allen alistair alastair alec adolphus aldous algernon angus boyd bennett carlton crispin
        denis elvis emanuel emmanuel ethelbert evander fletcher frederic garth glen harlan harrison horatio
        ivor jethro josias jude kent lemuel linus lucian marlon merlin miller moses neal nicolas obadiah
        osbert piers raphael reed reid rollo royce sampson samson sherlock simeon theophilus thurston titus
        truman wilbert wilson zachariah zebulon dorian bryant burt brendan abram ervin irvin percival quincy
        ranulf napoleon boniface sigismund casimir elbert emory lucan marius pius rodger roderic waldo
        ebenezer jedediah hezekiah barnabas erasmus adolph adolphe""",
        """mildred florence ethel edna gladys edith irene lillian rose thelma esther clara bertha lucille
        marjorie marian norma wanda phyllis lois vera agnes beatrice pearl ida myrtle gertrude mabel maud
        maude viola bernice geraldine loretta roberta vivian vivien vivienne constance eunice harriett
        henrietta hilda muriel olive opal rosemary sybil ursula winifred ada adelaide adeline agatha alberta
        alma althea anita antonia arabella augusta belinda bernadette beryl beulah blanche bridget camilla
        candace candice cecilia cecily celeste celia charity cora cordelia corinne cornelia daphne delia della
        delores dolores dora doreen dorothea elinor eloise elsa elvira enid ernestine estelle eudora eugenia
        eva eve faye fay felicity flora genevieve georgiana glenda glenys greta gwendolyn helena hester imelda
        iris irma isobel jacquelyn janine jemima joy june juliet juliana julianne laurel lavinia leila lena
        leona leonora letitia lila lilian lillie lola lorna louisa lucinda lucretia lynda mable madge marcia
        margery margot marguerite marianne marina marsha maxine may melinda mercy millicent mina minerva
        miriam mona myra myrna nadine nanette noreen octavia ophelia patience philippa pippa priscilla
        prudence ramona regina rhoda rosalie rosalind rosamond rosamund rosanna rowena roxanne selina shelley
        sonia sonya susanna susannah susanne tabitha tamara theodora verna wilhelmina wilma yolanda yvette
        zelda adele adrienne annabel annabelle antoinette bette carole carla cherie deanna dianne dinah
        elisabeth elise emmeline etta gayle gretchen heidi janette jayne joann jolene kathrine lana lara
        leanne lynette marcella marisa maryann maura melba nola paulette rachael rebekah renee rochelle
        rosalyn roseanne shelly sondra tonya verity anthea briony bronwyn frederica margaretta portia leota
        melora madelyne eveline albertine magdalene venus evangeline clarissa clementine eugenie georgette
        isadora lettie luella marietta melisande ottilie rosina thomasina vita zenobia""",
    ),
    "African American": (
        """jamal darnell tyrone deshawn malik terrell jermaine darius lamar tremaine demetrius andre antoine
        dwayne cedrick deandre jalen kareem rasheed tyrell tyrese trevon lamont kendrick dante reggie rashad
        desean davon jamar javon lebron cleon alonzo""",
        """keisha latoya tamika lakisha ebony imani aaliyah shanice tanisha latisha kenya jada nia kiara
        precious monique tasha latonya latasha shaniqua tameka ayanna deja aisha tiana shonda lashonda keesha
        tanesha jazmine shawna sheena""",
    ),
    "Irish, Scottish and Welsh": (
        """seamus eoin cian niall ciaran padraig cormac donal eamon eamonn fergus oisin ronan colm cathal
        darragh dermot diarmuid fergal finbar lorcan malachy tadhg alasdair dougal iain ruaridh dafydd gethin
        huw ieuan llewellyn owain rhodri emrys gwilym""",
        """siobhan aoife niamh sinead ciara orla saoirse maeve roisin deirdre fiona aisling grainne caoimhe
        eilis mairead nuala oonagh una brigid sorcha catriona eilidh moira morag ailsa elspeth mhairi rhona
        sian cerys carys rhiannon angharad bronwen gwyneth myfanwy""",
    ),
    "Spanish and Portuguese": (
        """jose juan carlos luis miguel antonio manuel francisco jorge pedro javier alejandro fernando diego
        ricardo roberto rafael sergio eduardo pablo alberto andres raul enrique ramon mario julio cesar ruben
        alvaro arturo armando alfonso alfredo emilio ernesto esteban felipe gerardo gonzalo guillermo gustavo
        ignacio joaquin marcos mateo mauricio octavio orlando osvaldo rodrigo rodolfo rogelio salvador
        santiago tomas vicente joao paulo tiago thiago goncalo nuno rui vitor henrique guilherme marcelo
        leandro caio renato ronaldo adolfo agustin alonso augusto benito bernardo cristian cristiano cristobal
        domingo efrain eugenio federico fidel gilberto gregorio hernan horacio humberto isidro ismael jesus
        lazaro leonel leopoldo luiz marcio matias nestor pepe paco ramiro reynaldo rolando sancho wilfredo
        mariano afonso amado aurelio baltasar benicio ezequiel fabian faustino isidoro marcelino moises
        rigoberto ruy sebastiao valentin""",
        """maria ana carmen rosa isabel sofia lucia elena gabriela daniela valentina camila adriana alejandra
        beatriz carolina catalina claudia cristina esperanza fernanda francisca graciela ines juana juanita
        leticia liliana lorena lourdes luisa luz magdalena manuela marcela margarita mariana marisol marta
        mercedes natalia paloma pilar raquel rocio silvia susana valeria ximena yesenia joana leonor luciana
        renata tatiana vitoria conceicao bruna alba amalia amparo araceli blanca carlota catarina concepcion
        consuelo elisa emilia esmeralda estela eulalia evita fabiola filipa gracia inez irina isabela jimena
        josefa josefina lupe maribel marisela mayra micaela milagros noemi nuria rafaela rosalia rosita
        socorro soledad teresita viviana rebeca flor gregoria eugenia aurelia belen dulce elvia encarnacion
        florencia gisella griselda itzel lidia lucila maite marilia nieves ofelia perla reina rosalinda""",
    ),
    "French": (
        """pierre jacques michel philippe francois alain andre bernard thierry laurent olivier christophe
        guillaume antoine julien mathieu sebastien stephane etienne henri marcel yves luc didier benoit arnaud
        gilles herve serge thibault xavier emile gaston georges gustave lucien auguste baptiste edouard fabien
        fabrice florian gerald jean-pierre jean-paul jean-luc matthieu maxime pascal raoul alphonse armand
        bertrand alexandre fernand gael loic regis romain hugues anatole aristide corentin cyrille honore
        jean-baptiste jean-claude jean-jacques jean-marie marcelin mathis sylvain yann yannick""",
        """nathalie isabelle sylvie francoise monique martine veronique sandrine celine aurelie amelie
        brigitte chantal colette delphine elodie emilie helene juliette manon margaux mathilde mireille odile
        oceane pascale severine solange therese virginie anais beatrix bernardine cecile christiane claudine
        claudette clemence corine eugenie fabienne florentine francine gisele heloise henriette josette leonie
        lucienne madelaine marcelle micheline nicolette odette simone valentine maryse agathe apolline
        capucine clotilde coralie eliane ghislaine lucette marie-claire maeva noemie sabrine sidonie""",
    ),
    "German and Dutch": (
        """hans klaus wolfgang jurgen stefan andreas markus matthias dieter uwe helmut gunther gunter manfred
        karl heinz horst werner gerhard friedrich heinrich wilhelm ludwig otto franz fritz johann johannes
        josef lukas jonas niklas moritz maximilian florian jens jorg ralf rainer rolf rudolf ulrich volker
        bernd bernhard christoph ernst emil georg gottfried gustav hermann joachim konrad kaspar lothar
        philipp reinhard siegfried torsten walther adolf albrecht anton armin august detlef dietrich eberhard
        erich pieter willem hendrik joost jeroen maarten bram daan sander ruud wim cornelis gerrit kees thijs
        wouter koen jakob christian johan gregor eugen theodor artur norbert nikolaus claus alois benedikt
        berthold egon ewald hartmut hubertus ignaz lutz oswin reinhold wolfram pim""",
        """ursula monika petra sabine birgit brigitta claudia gisela helga ingrid renate ulrike katrin
        katharina stefanie anja anke annika antje bettina christa dagmar elke frieda gerda gertrud gudrun
        hannelore hedwig heike hilde hildegard ilse inge irmgard johanna jutta karin katja kerstin lena liesl
        lotte luise margarete marlies silke steffi waltraud wiebke amalie anneliese annemarie dorothee
        franziska friederike leni magda margarethe anouk femke marieke maaike saskia sanne anneke annelies
        marijke liesbeth fleur elisabet klara ulrika frida cosima uta adelheid edeltraud elfriede hanneke
        irmela kathrin liselotte regine roswitha sieglinde ursel""",
    ),
    "Italian": (
        """giuseppe giovanni marco francesco luigi alessandro lorenzo matteo luca paolo stefano angelo
        vincenzo pietro salvatore carlo franco domenico bruno giorgio massimo fabio davide riccardo enrico
        filippo giacomo gianni leonardo maurizio claudio aldo alessio arrigo cesare dario dino edoardo
        emanuele enzo ettore fabrizio flavio gaetano gianluca gino giulio guido luciano marcello niccolo nino
        pasquale piero raffaele rocco romano romeo sandro silvio tommaso ugo umberto vito vittorio cosimo
        ludovico agostino girolamo renzo valentino graziano amerigo battista benedetto carmine cristoforo
        ercole federigo gennaro gianfranco giancarlo giambattista lino michelangelo nicolo orazio ottavio
        raimondo salvo tiziano valerio""",
        """giulia francesca chiara giovanna alessandra paola federica valeria ilaria alessia antonella arianna
        benedetta bianca carlotta caterina cinzia concetta donatella eleonora elisabetta emanuela fiorella
        flavia gianna giorgia giuliana giuseppina grazia isotta loredana lucrezia margherita martina michela
        mirella ornella patrizia raffaella rossella simona stefania vittoria angelica angelina annalisa
        assunta carmela filomena graziella livia marcellina nicoletta rosella simonetta pia alessa annunziata
        eliana fiorenza immacolata ludovica marilena nunzia piera romina rosaria silvana tiziana""",
    ),
    "Nordic": (
        """lars anders bjorn sven nils henrik magnus olaf olav mikael mats gunnar leif knut soren rasmus mads
        mikkel morten niels espen geir harald haakon stig ulf axel arne bengt einar fredrik goran ivar jesper
        kristian oskar sigurd torbjorn mikko juha jukka matti pekka timo antti jari eero ragnar valdemar
        sverre trond vidar erling eskil halvard jorgen kjell oddvar sten peder frans laurits henning""",
        """astrid sigrid birgitta kristina linnea freja maja ebba elin solveig liv annette bodil britt gunilla
        hanne hedda helle ingeborg inger karina kirstin lene malin mette pernille ragnhild signe synnove tove
        trine ulla agneta berit gunhild aino anneli kaisa marja paivi riitta sanna tuula tarja gudrid ingegerd
        jorunn lisbeth marit randi runa sunniva thora torill vigdis""",
    ),
    "Slavic, Hungarian and Romanian": (
        """ivan dmitri dmitry sergei sergey vladimir alexei alexey andrei andrey mikhail nikolai nikolay igor
        boris oleg yuri pavel viktor maxim artem anatoly aleksandr aleksander evgeny fyodor grigory konstantin
        leonid pyotr roman ruslan stanislav vadim valery vasily vitaly vladislav yevgeny bohdan oleksandr
        taras mykola piotr krzysztof tomasz pawel marcin andrzej grzegorz jakub lukasz marek mateusz wojciech
        zbigniew stanislaw jerzy kazimierz tadeusz jacek janusz bartosz jiri petr vaclav milan miroslav zdenek
        karel ondrej jaroslav dragan zoran dejan marko nenad branko bogdan slobodan laszlo istvan zoltan gabor
        attila ferenc janos sandor tibor bela mihai radu gheorghe florin constantin""",
        """olga tatyana svetlana ekaterina anastasia ludmila lyudmila galina nadia nadezhda yulia oksana daria
        polina ksenia alina alla anya darya inna katya larisa lyubov masha natalya nadya raisa tamar vera
        yekaterina yelena zoya olena iryna halyna agnieszka katarzyna malgorzata ewa aleksandra beata danuta
        dorota elzbieta halina iwona jadwiga justyna karolina kasia krystyna zofia weronika jana hana lenka
        tereza zuzana veronika alena ivana jelena milica dragana snezana vesna mirjana katarina ljubica milena
        erzsebet katalin zsuzsanna eszter ilona judit reka zsofia ioana andreea mihaela raluca oana ileana""",
    ),
    "Greek and classical": (
        """georgios dimitris nikos kostas yannis ioannis konstantinos christos panagiotis spyros stavros
        vasilis dimitrios nikolaos theodoros gaius claudius tiberius marcellus octavian quintus publius
        antonius cassius flavius maximus justinian constantine hadrian achilles odysseus apollo zeus hercules
        perseus theseus orpheus ptolemy""",
        """eleni katerina dimitra vasiliki angeliki despina ioanna konstantina panagiota stavroula evangelia
        athena cleopatra agrippina aphrodite ariadne artemis calliope electra eurydice hera hermione medea
        olympias persephone thalia antigone andromeda messalina""",
    ),
    "Arabic, Persian and Urdu": (
        """ahmed mohammed mohamed muhammad ali omar hassan hussein khalid ibrahim youssef yusuf mustafa
        mahmoud abdullah tariq karim samir amir bilal faisal hamza imran ismail nasser rashid saeed salim sami
        tarek walid yasser ziad adel adnan ahmad akbar anwar asif aziz farid farouk habib hamid hasan hussain
        iqbal jamil javed kamal kamran khaled majid mansour mohammad mahmud nabil nadeem naveed osama qasim
        rami riaz salman shahid sharif tahir usman waleed wasim yousef zaid zain abdul abdel abbas reza mehdi
        hossein babak dariush farhad arash behrouz cyrus hamed mohsen navid omid hakim aarif abdulrahman ayman
        bashir fahad hamdan haris hisham idris irfan jafar maher marwan mazen munir murad nasir rafiq sajid
        saleh shahbaz suleiman talal waqar yahya younes zahid zubair""",
        """fatima maryam zainab khadija amina yasmin salma noura huda samira amira farah hala hanan iman
        jamila karima laila latifa lina maha malika mariam marwa nawal rana rania rasha reem sahar samia sana
        soraya yasmine zahra zeinab aaliya asma ayesha bushra dalia fatma fatema farida habiba hafsa hiba
        nabila nadira naima najwa nasreen rabia rukhsana saba sadia saima shabana shazia sumaya uzma wafa zara
        shirin parisa azadeh fatemeh golnaz mahsa mitra nasrin neda niloufar roya sepideh aiza warda abeer
        afsaneh alia anisa basma dina farzana ghada hadia jameela lamia lubna maysa mehwish nargis rima
        ruqayya safia sakina shaima shireen zubaida""",
    ),
    "Turkish": (
        """mehmet ahmet murat emre burak hakan kemal orhan serkan huseyin osman cem erdem fatih kerem mesut
        metin okan selim volkan""",
        """ayse emine zeynep elif hatice merve esra ozlem sevgi gul aylin ebru burcu canan dilek leyla melek
        pinar selin sibel""",
    ),
    "Hebrew": (
        """moshe avi yosef yitzhak avraham yaakov chaim shlomo eitan itai uri yossi ehud eliezer menachem
        mordechai shimon shmuel yehuda binyamin dov gideon ilan meir oren yonatan""",
        """rivka yael shira talia tova chaya devorah ayelet dalit galit golda hadassah ilana liora malka orit
        ronit shoshana tzipi avigail batya""",
    ),
    "South Asian": (
        """raj rahul amit sanjay vijay ravi arjun rohan anil sunil rajesh suresh ramesh deepak ajay ashok
        vikram arun manoj nikhil aditya akash anand ankit anupam arvind ashish abhishek dinesh ganesh gaurav
        girish gopal hari harish jayesh karan karthik krishna kumar mahesh manish mohan mukesh naresh naveen
        nitin pankaj prakash pradeep pranav prashant praveen rajiv rajeev rakesh ram raju ranjit rohit sachin
        sameer sandeep santosh satish shankar shiva siddharth srinivas subhash sudhir sumit tarun varun venkat
        vinay vinod vishal vivek yash aarav dev ishaan kunal mohit neeraj rishi sagar saurabh shyam surya
        vikas vishnu amitabh anirudh balaji bharat gautam jagdish kishore madhav murali narendra prabhu raghu
        rajendra raman ravindra shekhar siva suraj uday akhil alok amar anuj arnav ashwin atul bhaskar chetan
        dilip hemant jatin kapil kartik lalit mahendra nagesh nilesh paresh prasad puneet raghav rajan
        ramanand ritesh sanjeev shashank sridhar srikanth sunder tushar uttam vignesh vikrant vimal yogesh""",
        """priya anjali pooja neha sunita deepa kavita divya lakshmi meera ananya aditi aishwarya anusha
        aparna archana asha bhavna deepika gayatri geeta gita indira isha jaya jyoti kajal kamala kavya komal
        lata leela madhu madhuri mala manisha meena megha nandini neelam nidhi nisha padma pallavi parvati
        poonam preeti priyanka radha radhika rashmi rekha ritu riya sangeeta sapna sarita savita seema shalini
        shanti shilpa shreya shruti shweta sita smita sneha sonal sonali sudha sushma swati tanvi uma usha
        vandana vidya aarti amrita anika anushka diya durga ganga gauri hema ishita kalpana lalita malini
        mamta nalini namrata payal rupa sakshi saraswati seetha shobha sujata sumitra tanuja vani varsha ramya
        barkha ekta sitara sandhya sarala parvathy nupur amala anjana anuradha bhavana chitra deepti gouri
        harini janaki jayashree kalyani kanchana keerthi lavanya madhavi mallika meenakshi mohini nalina
        nirmala padmini prerna ragini revathi roshni sharmila sheela shobana sridevi suchitra sunitha swapna
        vasantha vijaya yamini""",
    ),
    "Japanese": (
        """hiroshi takashi kenji akira takeshi satoshi haruto daisuke hideki ichiro kazuki kazuo kenta koji
        masashi masato naoki osamu ryo ryota shinji shota taro tetsuya tomoki toshio yasuo yoshio yuji yusuke
        hideo hiroki isamu jiro katsumi kazuya keisuke kiyoshi koichi masahiro minoru noboru shigeru shoji
        susumu tadashi takahiro takuya tatsuya toru tsutomu yutaka shingo yuichi daichi shinsuke akio eiji
        genji hajime haruki hayato junichi kenichi kohei naoto norio ryuichi saburo shinichi takao takumi
        tomohiro yoshihiro yuta""",
        """yoko keiko yuko sakura naoko akiko tomoko haruka ayumi emi hanako hiroko kaori kazuko kumiko kyoko
        mariko masako mayumi megumi michiko midori misaki miyuki nanami noriko reiko rie sachiko satoko sayaka
        setsuko yui yuka yukiko yumi yumiko aiko akane asuka atsuko ayaka chie chiyo eriko etsuko fumiko junko
        mai miho natsumi yasuko haruna shiori ayako emiko hitomi kayo madoka misa momoko nozomi rina risa saki
        tomomi yoshiko yuriko""",
    ),
    "Chinese, Korean and Vietnamese": (
        """jianguo zhiqiang weidong haoran jianhua junjie zhiwei guoqiang qiang yong minjun min-jun jihoon
        ji-hoon seojun dong-hyun sang-hoon joon-ho tuan duc huy quang cuong""",
        """xiuying meiling xiaomei lihua yuting xinyi shufen meihua mei seoyeon seo-yeon jiyoung ji-young
        eunji soo-jin mi-young hye-jin huong thuy trang lan hoa ngoc tuyet nhung""",
    ),
    "African": (
        """kwame kofi chinedu emeka oluwaseun babatunde tunde olumide kwaku kwabena kojo yaw chukwuma ikenna
        obinna nnamdi uchenna femi segun adebayo musa mamadou ousmane amadou abdoulaye moussa ibrahima sipho
        thabo themba bongani mandla tendai juma baraka kamau otieno abebe tesfaye dawit haile""",
        """ngozi chioma amara adaeze abena akosua efua adwoa yaa chiamaka nkechi ifeoma nneka funmilayo folake
        bukola yetunde aminata fatou mariama aissatou kadiatou thandiwe nomvula zanele lindiwe thandi nandi
        wanjiru wangari akinyi achieng zawadi neema makeda tigist almaz""",
    ),
}

UNISEX = words(
    """addison ade alex alexis andrea angel anh ariel ashley aubrey avery bailey bernie billie blair bo bobbie
    cal cam cameron camille carey carroll casey charlie chi chris cory courtney dakota dale dana dani daryl
    dee deniz devon dominique drew eden emerson finley frankie freddie gabriele guadalupe gul gurpreet harper
    harpreet hayden hikaru hilary hollis hui ira jackie jacky jaime jamie jan jean jessie jing jo jody jordan
    jules jun kai kaoru kelley kelly kendall kerry kim kiran kit kris kyung lane laurie lee leigh lesley
    leslie li lin lindsay lindsey lindy linh lou lynn mackenzie makoto manpreet marion marley mel meredith
    michal michele mika min ming minh misha mo morgan nat nicky nico nikita noa noor nur ola parker pat
    patrice payton peyton phoenix quinn reece reese remy rene riley river robin ronnie rory rosario rowan sage
    sal sam sammy sandy sascha sasha shannon shay shelby sidney skylar skyler stevie sunny sydney tal tatum
    taylor terry thanh toni tracy val wei whitney xin yan ying yu yuki"""
)
"""Names that men and women both have. They suit either gender, so they are never swapped."""

GROUPS = tuple(
    {"male": tuple(male.split()), "female": tuple(female.split())} for male, female in _GROUPS.values()
)
"""For each origin or generation, its names by gender."""

RARE = {
    "male": words(
        """arnie arseny barack bashar bertolt blaise bret cary denzel dolph earle efrem elon ennio fintan
        geert gennady gerd gottlob hosni ignatius immanuel ingmar jimi johny judd kanye keanu keir leonhard
        leonidas liev lorne lucio lyndon merv micheal millard muammar muhammadu najib nikola petro recep
        reince ringo rudolph rutger saddam shinzo sigmund stellan sundar uhuru viggo yul"""
    ),
    "female": words(
        """alyce aretha ayn benazir brinke candi charlize cheri condoleezza dilma dorie emmylou famke
        flannery frauke hedy ivanka joni kellyanne kristanna malala melania milla mira nastassja paulina
        sheryl sigourney tallulah tamsin tilda whoopi willa winona zora"""
    ),
}
"""More names, by gender. They are replaced by common English names, and never replace another."""

ALSO_WORDS = words(
    """abe ada al alba aldo alf alla alma amber amos ana anke aria art asha august aurora autumn avi axel barb
    barney basil bea belle benny beryl bess bill billy bob bobby bonnie brad bram brandy brooke bruno bud
    buddy candy carol cem chad charity chase cherry christian chuck clement cliff cole constance cora crystal
    curt cyrus daisy dawn dean deb della destiny dev dexter dick dino dirk diya dolly domingo donna dora dot
    dov drew duc earl ebba ebony ed eli elin emi emmy eve ewa faith fanny fay felicity femi fern fletcher
    fleur flo flora franco frank franklin gabby gael gail gene georgette gia ginger gita glen gloria goldie
    grace grant gul gus guy hal hala hana hanne hari harry hazel heather hector helle hema herb hoa holly
    homer hope hunter huy ida ike iman inge inna iris isha ivy jack jade jana jasmine jasper jay jaya jeb jed
    jen jenny jesus jimmy jock joe johnny josh joy julio june kat kay kent kitty koen kofi lan lance lata
    laurel lea len lene les lester lew lila lily lina liv lola lolly lotte lulu luz mack madge mae maha mai
    mala manny marge mari marina mark marshall martin mason mats matt max maxim may meg mei melody mercy merle
    miles miller millie mimi mina missy misty moe molly mona morris myrtle nan nana ned nelly nestor nia nick
    nino norm olive opal oren oscar otto paddy paisley pam pascal pat patience patsy patty pearl peggy penny
    pia piers polly poppy precious prudence ram rana randy ray reed reg regina rex reza rich rie riya rob
    rocky rod roger roman romano romeo rose rosemary ruby rui rusty ryo saba sally sami sana sander savannah
    scarlett sherlock sherman sherry sid sienna sierra signe sita sol sonny spike sterling stu sue summer tad
    tammy tanner taro teddy tess tia tilly titus tori toru trine troy ugo uma una uri valentine vani venus
    vera verity vic victor viola violet vita vito wade wally warren wes will willow woody yaa yaw yong yui
    yuka zac"""
)
"""Names that are also words or abbreviations, and so need a capital or other evidence."""

ALSO_THINGS = words(
    """ada adelaide alba alberta alexa alexandria amber apollo april aria art athena august augusta aurora
    austin autumn belle beulah bharat bill brandy brooklyn bud candy carolina cassandra chad charity charlotte
    chase chelsea cherry chester christian clayton clifton constance crystal dalton dawn dean destiny dot
    durga earl easton ebony emmy eugene eve faith florence franklin ganga geneva georgia guy harrison helena
    hercules hope hunter iris ivy jade jesus joy june kent kenya krishna laurel lorraine lourdes lowell
    madison madonna marina mason max may melody mercedes mercy milan miller misty napoleon nelson olive
    orlando oscar paisley pascal patience pearl precious preston ram regina rocky roman romeo ruby salvador
    santiago savannah shiva sienna sierra sofia spike stanley sterling summer tiffany tony troy valentine
    venus victoria violet virginia vishnu willow zara zeus"""
)
"""Names that are also places, months, brands or the like, so that a capital does not show a person."""

ALSO_OPENERS = words(
    "will may mark bill rob sue pat chase grant hope chuck nick jack wade max frank rich grace"
)
"""Names that often begin a sentence as a verb or an adjective: "Mark as read"."""

_SHORT_FORMS = """
    robert/bob/bobby/rob/robbie william/bill/billy/will/willie/liam richard/dick/rick/ricky/rich/richie
    james/jim/jimmy/jamie john/jack/johnny/jon edward/ed/eddie/ted/teddy/ned theodore/ted/teddy/theo
    henry/hank/harry/hal charles/chuck/charlie michael/mike/mikey/mick/mickey anthony/tony thomas/tom/tommy
    joseph/joe/joey andrew/andy/drew david/dave/davey stephen/steve/stevie lawrence/larry gerald/jerry/gerry
    jacob/jake nathan/nate harold/harry/hal alfred/fred/alfie albert/al/bert eugene/gene francis/frank
    elizabeth/liz/lizzie/lizzy/beth/betty/betsy/bess/bessie/libby/eliza margaret/maggie/meg/peggy/marge/margie
    catherine/katherine/katharine/kathryn/kate/katie/kathy/cathy/kitty rebecca/becky susan/sue/susie
    mary/molly/polly sarah/sally/sadie patricia/trish/patty eleanor/ellie/nell/nellie/nora helen/nell/nellie
    victoria/vicky/tori amanda/mandy cynthia/cindy dorothy/dolly/dottie abigail/abby virginia/ginny
    """
SHORT_FORMS = tuple(frozenset(forms.split("/")) for forms in _SHORT_FORMS.split())
"""Sets of names that one person may go by, where one is not simply the start of another."""
